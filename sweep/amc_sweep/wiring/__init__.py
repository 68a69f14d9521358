"""What a study is written with."""

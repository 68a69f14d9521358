"""Readers for files of labelled IQ frames, one format to a module; `formats` picks among them."""

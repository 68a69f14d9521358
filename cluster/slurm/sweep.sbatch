#!/usr/bin/env bash
# Runs one grid on a Ray cluster that lives as long as the allocation. See docs/deploying.md.
# Activate the environment first. The arguments are those of the submit command, less --address:
#
#   sbatch --nodes=4 --gpus-per-node=1 cluster/slurm/sweep.sbatch grids/eve_vs_power.yaml --cache /scratch/me/cache
#
#SBATCH --job-name=sweep
#SBATCH --output=sweep-%j.log
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=8
#SBATCH --mem-per-cpu=2G
#SBATCH --time=04:00:00
#SBATCH --signal=B:USR1@120
#SBATCH --no-kill

set +x -euo pipefail # a trace would print the token

readonly START_TIMEOUT_S=${SWEEP_START_TIMEOUT:-300} REFUSED=2 INTERRUPTED=130

fail() {
    echo "Error: $*" >&2
    exit "$REFUSED"
}

alive() { kill -0 "$1" 2>/dev/null; }

pause() { sleep 0.2 || true; } 2>/dev/null # Slurm's signals end a sleep too

# Waits for the process $1 to end, and fails if that takes over $2 seconds.
await() {
    local deadline=$((SECONDS + $2))
    while alive "$1"; do
        ((SECONDS < deadline)) || return 1
        pause
    done
}

# Starts this machine's Ray node in a session of its own, which tells its processes from other jobs'.
start_ray() {
    ray_dir=$(mktemp -d /tmp/amc-XXXXXX) # Slurm's TMPDIR is often too long for Ray's sockets
    # Without this file in its home, a head asks the cloud-metadata addresses where it is running.
    # Our workers go back to the real home, which they find in AMC_SWEEP_HOME.
    echo '{}' >"$ray_dir/ray_bootstrap_config.yaml"
    # Ray would count the whole machine's CPUs and GPUs. Port 0 is any free one, so jobs can share a machine.
    env HOME="$ray_dir" AMC_SWEEP_HOME="$HOME" AMC_SWEEP_PLUGIN_PATH= PYTHONUSERBASE="${PYTHONUSERBASE:-$HOME/.local}" \
        setsid ray start --block --temp-dir="$ray_dir" \
        --num-cpus="$SLURM_CPUS_ON_NODE" --num-gpus="${SLURM_GPUS_ON_NODE:-0}" --object-store-memory=$((2 ** 29)) \
        --min-worker-port=0 --max-worker-port=0 --dashboard-agent-listen-port=0 \
        "$@" </dev/null >"$ray_dir/start.log" 2>&1 &
    ray_pid=$!
}

require_ray() {
    alive "$ray_pid" && return
    tail -n 20 "$ray_dir/start.log" >&2
    fail "Ray ended on $SLURMD_NODENAME"
}

# Nothing in Ray needs saving: all state is in the cache.
stop_ray() {
    [[ ${ray_pid:-} ]] || return 0
    local members
    kill -KILL "$ray_pid" || true
    wait "$ray_pid" || true
    while mapfile -t members < <(ps -o pid=,stat= -s "$ray_pid" | awk '$2 !~ /^Z/ { print $1 }') && ((${#members[@]})); do
        kill -KILL "${members[@]}" || true
        sleep 0.1
    done
    rm -rf "$ray_dir"
} 2>/dev/null

# Runs on every node but the first, until its standard input closes. That happens however the batch shell ends.
serve() {
    cat <&0 &>/dev/null &
    reader_pid=$!
    trap 'trap "" TERM; stop_ray; kill "$reader_pid" 2>/dev/null || true' EXIT
    trap 'exit 0' TERM
    start_ray --address="$1"
    while alive "$reader_pid"; do
        require_ray
        pause
    done
}

start_other_nodes() {
    local others=$((SLURM_JOB_NUM_NODES - 1))
    mkfifo "$ray_dir/lifeline"
    srun --nodes="$others" --ntasks="$others" --ntasks-per-node=1 --exclude="$SLURMD_NODENAME" \
        --whole --cpu-bind=none --export=ALL --input=all --no-kill --kill-on-bad-exit=0 --wait=0 \
        bash -euc "$(declare -p REFUSED; declare -f fail alive pause start_ray require_ray stop_ray serve); serve \"\$1\"" \
        serve "$address" <"$ray_dir/lifeline" &
    srun_pid=$!
    exec {lifeline}>"$ray_dir/lifeline"
}

# For the one server that Ray can neither leave out nor give port 0.
free_port() {
    python -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'
}

live_nodes() {
    python -c 'import sys, ray
ray.init(sys.argv[1], logging_level="ERROR", log_to_driver=False)
print(sum(node["Alive"] for node in ray.nodes()))' "$address"
}

keep_waiting() {
    require_ray
    [[ -z ${srun_pid:-} ]] || alive "$srun_pid" || fail "Ray did not start on the other nodes"
    ((SECONDS < START_TIMEOUT_S)) || fail "$1 within $START_TIMEOUT_S s; SWEEP_START_TIMEOUT sets that limit"
    sleep 1
}

clean_up() {
    trap '' TERM USR1
    if [[ ${lifeline:-} ]]; then
        exec {lifeline}>&-
        await "$srun_pid" 10 || true
    fi
    stop_ray
}

[[ ${SLURMD_NODENAME:-} ]] || fail "start this script with sbatch"
(($#)) || fail "name a grid: sbatch sweep.sbatch GRID [OPTIONS]"
for program in python ray sweep; do
    command -v "$program" >/dev/null || fail "$program is not on PATH; activate the environment before sbatch"
done

unset RAY_ADDRESS OMP_NUM_THREADS
export RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9/
export PYTHONUNBUFFERED=1
((SLURM_JOB_NUM_NODES > 1)) || export RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=0 # one node listens on loopback only
RAY_AUTH_TOKEN=$(ray get-auth-token --generate) || fail "cannot read or create Ray's token; set RAY_AUTH_TOKEN"
export RAY_AUTH_TOKEN

trap clean_up EXIT
trap 'exit $INTERRUPTED' TERM USR1

start_ray --head --port=0 --dashboard-port=0 --dashboard-host=127.0.0.1 --ray-client-server-port="$(free_port)"
until [[ -s $ray_dir/ray_current_cluster ]]; do keep_waiting "Ray's head did not start"; done
address=$(<"$ray_dir/ray_current_cluster")

if ((SLURM_JOB_NUM_NODES > 1)); then
    start_other_nodes
    until [[ $(live_nodes) == "$SLURM_JOB_NUM_NODES" ]]; do keep_waiting "not every node joined"; done
fi
echo "Ray is at $address on $SLURMD_NODENAME, with $SLURM_JOB_NUM_NODES node(s)."

sweep submit "$@" --address "$address" &
sweep_pid=$!
# USR1, the warning before the time limit, reaches this shell alone. Slurm sends TERM to every process
# of the job, so passing that on would interrupt the sweep a second time, in its last commit.
trap 'trap "" USR1; kill -TERM "$sweep_pid" 2>/dev/null || true' USR1
trap 'cancelled=yes' TERM
while alive "$sweep_pid" && alive "$ray_pid" && [[ -z ${cancelled:-} ]]; do pause; done

if alive "$sweep_pid"; then
    # Ray is gone. The sweep can still commit, but may then wait for Ray until Slurm kills us in mid clean-up.
    [[ ${cancelled:-} ]] || kill -TERM "$sweep_pid" || true
    await "$sweep_pid" 15 || kill -KILL "$sweep_pid" || true
    wait "$sweep_pid" 2>/dev/null || true
    [[ ${cancelled:-} ]] || require_ray
    exit "$INTERRUPTED"
fi
wait "$sweep_pid"

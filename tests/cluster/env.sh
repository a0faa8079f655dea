# Sourced: installs the control plane and the Python packages once, and puts them on the PATH.
rig=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
rig_home=${RIG_HOME:-$HOME/.cache/tidelog-rig}
rig_programs=(kubernetes-server=1.34.3 kubernetes-client=1.34.3 etcd)
rig_wanted=$(echo "${rig_programs[@]}" "$(python3 --version)" | cat - "$rig/requirements.txt")
if [[ ! -e $rig_home/installed || $(<"$rig_home/installed") != "$rig_wanted" ]]; then
  if ! command -v micromamba >/dev/null; then
    echo "The rig installs Kubernetes and etcd with micromamba, which is not on the PATH: install it first." >&2
    exit 1
  fi
  rm -rf "$rig_home/installed" "$rig_home/k8s" "$rig_home/venv"
  micromamba create -y -q -p "$rig_home/k8s" -c conda-forge "${rig_programs[@]}" >&2
  python3 -m venv "$rig_home/venv"
  "$rig_home/venv/bin/pip" install -q -r "$rig/requirements.txt" >&2
  echo "$rig_wanted" >"$rig_home/installed"
fi
export PATH=$rig_home/venv/bin:$rig_home/k8s/bin:$PATH
export PYTHONDONTWRITEBYTECODE=1 GRPC_VERBOSITY=ERROR GRPC_ENABLE_FORK_SUPPORT=0

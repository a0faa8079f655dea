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
rig_tools=(postgresql=18 kubernetes-helm=4)
if [[ ! -e $rig_home/tools/installed || $(<"$rig_home/tools/installed") != "${rig_tools[*]}" ]]; then
  rm -rf "$rig_home/tools"
  micromamba create -y -q -p "$rig_home/tools" -c conda-forge "${rig_tools[@]}" >&2
  # conda-forge's Prometheus has no promtool. Debian's is only unpacked, since installing it would start a server.
  command -v promtool >/dev/null || (
    cd "$rig_home/tools" && { apt-get -qq download prometheus || { apt-get -qq update && apt-get -qq download prometheus; }; } &&
      dpkg-deb --fsys-tarfile prometheus_*.deb | tar -x --strip-components=2 ./usr/bin/promtool && rm prometheus_*.deb
  ) >&2
  echo "${rig_tools[*]}" >"$rig_home/tools/installed"
fi
export PATH=$rig_home/venv/bin:$rig_home/k8s/bin:$rig_home/tools/bin:$PATH
export PYTHONDONTWRITEBYTECODE=1 GRPC_VERBOSITY=ERROR GRPC_ENABLE_FORK_SUPPORT=0

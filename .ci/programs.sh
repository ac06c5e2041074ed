# The programs that tests use when a TEST_* variable names them.

programs="${TMPDIR:-/tmp}/countersign-programs"

as_root() { if ((EUID == 0)); then "$@"; else sudo "$@"; fi; }

# Installs a package from conda-forge once, and prints its folder.
conda_package() {
  local folder="$programs/$1"
  [[ -d $folder/bin ]] || micromamba create --yes --quiet --prefix "$folder" --channel conda-forge "$1" >&2
  echo "$folder"
}

install_programs() {
  local missing=()
  compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null || missing+=(postgresql)
  [[ -x /usr/sbin/pgbouncer ]] || missing+=(pgbouncer)
  [[ -x /usr/sbin/nginx ]] || missing+=(nginx)
  command -v promtool >/dev/null || missing+=(prometheus)
  command -v chromium >/dev/null || missing+=(chromium)
  if ((${#missing[@]})); then
    as_root apt-get update -qq
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null
  fi

  mkdir -p "$programs"
  gitea=$(conda_package gitea)/bin/gitea
  kubernetes=$(conda_package kubernetes-server)/bin
  etcd=$(conda_package etcd)/bin/etcd
  vault=$(conda_package vault)/bin/vault
  TEST_HELM=$(conda_package kubernetes-helm)/bin/helm
  TEST_POSTGRES_BIN=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -1)
  TEST_CHROMIUM=$(command -v chromium)
  export TEST_HELM TEST_POSTGRES_BIN TEST_CHROMIUM
  export TEST_NGINX=/usr/sbin/nginx TEST_PROMETHEUS=/usr/bin/prometheus TEST_PROMTOOL=/usr/bin/promtool
}

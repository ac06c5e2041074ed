# A throwaway PostgreSQL, PgBouncer, Gitea, Kubernetes API server and Vault on loopback, which end with the script.

# None of them runs as root.
unprivileged=()
if ((EUID == 0)); then unprivileged=(setpriv --reuid nobody --regid nogroup --clear-groups); fi

free_port() { node -e 'const s = net.createServer().listen(0, "127.0.0.1", () => (console.log(s.address().port), s.close()))'; }

in_data() { env --chdir "$data" HOME="$data" "${unprivileged[@]}" "$@"; }

launch() {
  env --chdir "$data" HOME="$data" "${unprivileged[@]}" "${@:2}" >"$data/$1.log" 2>&1 &
  started+=($!)
}

await() {
  for _ in $(seq 120); do "${@:2}" >/dev/null 2>&1 && return || sleep 0.5; done
  echo "$1 did not start:" >&2
  tail "$data/$1.log" >&2
  return 1
}

start_postgres() {
  local port pooled
  port=$(free_port)
  in_data "$TEST_POSTGRES_BIN/initdb" --pgdata postgres --username tests --auth trust --encoding UTF8 --no-sync >/dev/null
  launch postgres "$TEST_POSTGRES_BIN/postgres" -D postgres -h 127.0.0.1 -p "$port" -k "$data" -c fsync=off -c max_connections=300
  await postgres "$TEST_POSTGRES_BIN/pg_isready" -h 127.0.0.1 -p "$port"

  pooled=$(free_port)
  echo '"tests" ""' >"$data/users"
  printf '%s\n' '[databases]' "* = host=127.0.0.1 port=$port" '[pgbouncer]' 'listen_addr = 127.0.0.1' "listen_port = $pooled" \
    'unix_socket_dir =' 'pool_mode = transaction' 'auth_type = trust' "auth_file = $data/users" >"$data/pgbouncer.ini"
  launch pgbouncer /usr/sbin/pgbouncer pgbouncer.ini
  await pgbouncer "$TEST_POSTGRES_BIN/pg_isready" -h 127.0.0.1 -p "$pooled"

  export TEST_DATABASE_URL=postgres://tests@127.0.0.1:$port/postgres TEST_PGBOUNCER_URL=postgres://tests@127.0.0.1:$pooled/postgres
}

start_gitea() {
  local port
  port=$(free_port)
  export TEST_GITEA_URL=http://127.0.0.1:$port
  printf '%s\n' "WORK_PATH = $data/gitea" '[server]' 'HTTP_ADDR = 127.0.0.1' "HTTP_PORT = $port" "ROOT_URL = $TEST_GITEA_URL/" \
    'DISABLE_SSH = true' '[database]' 'DB_TYPE = sqlite3' '[security]' 'INSTALL_LOCK = true' \
    '[oauth2]' 'INVALIDATE_REFRESH_TOKENS = true' '[cron.update_checker]' 'ENABLED = false' | in_data tee gitea.ini >/dev/null
  local command=(env PATH="$(dirname "$gitea"):$PATH" "$gitea" --config "$data/gitea.ini")
  in_data "${command[@]}" migrate >/dev/null
  in_data "${command[@]}" admin user create --admin --username tests --email tests@example.test --random-password --must-change-password=false >/dev/null
  TEST_GITEA_TOKEN=$(in_data "${command[@]}" admin user generate-access-token --username tests --scopes all --raw | tail -1)
  export TEST_GITEA_TOKEN
  launch gitea "${command[@]}" web
  await gitea curl --fail --noproxy '*' "$TEST_GITEA_URL/api/healthz"
}

secret() { node -p 'crypto.randomUUID()'; }

# With no nodes and no controllers, so nothing changes but by a test.
start_kubernetes() {
  local store peer port
  store=http://127.0.0.1:$(free_port) peer=http://127.0.0.1:$(free_port) port=$(free_port)
  TEST_KUBE_TOKEN=$(secret)
  export TEST_KUBE_TOKEN TEST_KUBE_URL=https://127.0.0.1:$port TEST_KUBE_CA_FILE=$data/kubernetes/apiserver.crt
  echo "$TEST_KUBE_TOKEN,tests,1,system:masters" | in_data tee tokens.csv >/dev/null
  in_data openssl genrsa -out accounts.key 2048 2>/dev/null
  launch etcd "$etcd" --data-dir etcd --listen-client-urls "$store" --advertise-client-urls "$store" \
    --listen-peer-urls "$peer" --initial-advertise-peer-urls "$peer" --initial-cluster "default=$peer"
  launch kubernetes "$kubernetes/kube-apiserver" --etcd-servers "$store" --bind-address 127.0.0.1 --advertise-address 127.0.0.1 \
    --secure-port "$port" --cert-dir kubernetes --endpoint-reconciler-type none --watch-cache=false --token-auth-file tokens.csv \
    --authorization-mode RBAC --service-cluster-ip-range 10.96.0.0/24 --service-account-issuer "$TEST_KUBE_URL" \
    --service-account-key-file accounts.key --service-account-signing-key-file accounts.key
  abrupt+=($!)
  await kubernetes curl --fail --noproxy '*' --cacert "$TEST_KUBE_CA_FILE" "$TEST_KUBE_URL/readyz"
}

start_vault() {
  local address
  address=127.0.0.1:$(free_port)
  TEST_VAULT_TOKEN=$(secret)
  export TEST_VAULT_TOKEN TEST_VAULT_URL=http://$address
  # An empty environment, so that Vault finds no cloud credential, and asks no other host.
  launch vault env -i HOME="$data" CHECKPOINT_DISABLE=1 OPTOUT_LICENSE_REPORTING=true AWS_EC2_METADATA_DISABLED=true \
    VAULT_DEV_ROOT_TOKEN_ID="$TEST_VAULT_TOKEN" "$vault" server -dev -dev-no-store-token -dev-listen-address="$address"
  await vault curl --fail --noproxy '*' --header "X-Vault-Token: $TEST_VAULT_TOKEN" "$TEST_VAULT_URL/v1/secret/config"
}

stop_services() {
  # Kubernetes would wait long for an etcd that has stopped.
  kill -KILL "${abrupt[@]}" 2>/dev/null || true
  kill "${started[@]}" 2>/dev/null || true
  wait
  rm -rf "$data"
}

start_services() {
  data=$(mktemp -d)
  started=() abrupt=()
  trap stop_services EXIT
  if ((EUID == 0)); then chown nobody "$data"; fi
  start_postgres
  start_gitea
  start_kubernetes
  start_vault
}

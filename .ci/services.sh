# A throwaway PostgreSQL, PgBouncer and Gitea on loopback, which end with the script.

# None of the three runs as root.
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
    '[cron.update_checker]' 'ENABLED = false' | in_data tee gitea.ini >/dev/null
  local command=(env PATH="$(dirname "$gitea"):$PATH" "$gitea" --config "$data/gitea.ini")
  in_data "${command[@]}" migrate >/dev/null
  in_data "${command[@]}" admin user create --admin --username tests --email tests@example.test --random-password --must-change-password=false >/dev/null
  TEST_GITEA_TOKEN=$(in_data "${command[@]}" admin user generate-access-token --username tests --scopes all --raw | tail -1)
  export TEST_GITEA_TOKEN
  launch gitea "${command[@]}" web
  await gitea curl --fail --noproxy '*' "$TEST_GITEA_URL/api/healthz"
}

stop_services() {
  kill "${started[@]}" 2>/dev/null || true
  wait
  rm -rf "$data"
}

start_services() {
  data=$(mktemp -d)
  started=()
  trap stop_services EXIT
  if ((EUID == 0)); then chown nobody "$data"; fi
  start_postgres
  start_gitea
}

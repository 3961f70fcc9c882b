# The server of the trial cluster. grid.py sets the variables.
server:
  - !channel
    address: !expand-vars unix:$GRID_SOCKET
    insecure-mode: true

authorization:
  method: none

monitoring:
  enabled: false

# Bazel holds one stream open for each of its jobs.
thread-pool-size: 200

connections:
  - !sql-connection &sql
    connection-string: !expand-vars $GRID_DATABASE
    connection-timeout: 60
    lock-timeout: 60
    pool-size: 10
    max-overflow: 40

storages:
  - !disk-storage &storage
    path: !expand-vars $GRID_STORAGE

caches:
  - !lru-action-cache &cache
    storage: *storage
    max-cached-refs: 100000
    allow-updates: true
    cache-failed-actions: false

schedulers:
  - !sql-scheduler &scheduler
    sql: *sql
    storage: *storage
    action-cache: *cache
    # A worker that is silent for this many seconds loses its action to another.
    bot-session-keepalive-timeout: 20
    session-expiry-timer-interval: 2
    assigners:
      - !priority-age-assigner
        interval: 0.2
        failure-backoff: 0.5

instances:
  - name: ""
    services:
      - !action-cache
        cache: *cache
      - !execution
        scheduler: *scheduler
      - !cas
        storage: *storage
      - !bytestream
        storage: *storage

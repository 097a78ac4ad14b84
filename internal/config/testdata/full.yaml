# Every key, none at its default.
lake: s3://acme-lake/ods
compression: zstd
encoding: delta
sources:
  erp:
    url: mysql://cdc@db.internal:3307/shop?tls=verify&ca=certs/ca.pem
    password: hunter2
    tables: [shop.*, billing.invoices]
    exclude:
      - tmp_*
    mode: cdc
    start: "binlog.000042,4"
    on_ddl: evolve
    resnapshot: false
    hash_key: pepper
    window: 90s
    partition: hour
    snapshot:
      chunk_rows: 50000
      parallel: 2
      url: mysql://replica.internal
      max_rows_per_second: 1000
    verify: {every: 12h, repair: true}
    retention: {history: 30d, versions: 2d}
    table_options:
      shop.orders:
        name: orders_v20240401
        key: [id, région]
        where: created_at >= '2024-01-01'
        partition_by: created_at
        columns: {email: hash, card: drop, born: text}
        on_ddl: version
        resnapshot: true
        retention: {history: forever}
  CRM-eu:
    url: mariadb://root@localhost/crm
aws:
  dynamodb_table: freshet-runs

lake: lake
sources:
  erp:
    url: ${ERP_URL}
    hash_key: ${HASH_KEY}
    table_options:
      orders: {partition_by: placed, columns: {email: hash}, checks: {size: {min: 1}}}
      items: {on_ddl: version}
  crm:
    url: ${CRM_URL}
    snapshot: {chunk_rows: 10, parallel: 1}
  app:
    url: ${APP_URL}
    documents: top-level-type
targets:
  lines: {type: ndjson, path: exports}

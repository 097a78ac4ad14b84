# yaml-language-server: $schema=../docs/freshet.schema.json
# MySQL on RDS to tables in Athena, for cdk deploy.
lake: s3://acme-lake/ods
sources:
  erp:
    url: mysql://cdc@erp.abcdefghijkl.us-east-1.rds.amazonaws.com:3306/shop?tls=required
    # Or secretsmanager:prod/erp, which needs a VPC endpoint that costs more than all the rest.
    password: iam
targets:
  athena: {type: glue, database: ods}
aws:
  schedule: 5m
  alarm_email: ops@example.com
  vpc:
    id: vpc-0123456789abcdef0
    subnets: [subnet-0123456789abcdef0, subnet-0123456789abcdef1]
    route_tables: [rtb-0123456789abcdef0]
    database_security_groups: [sg-0123456789abcdef0]

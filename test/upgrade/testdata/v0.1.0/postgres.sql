CREATE TABLE people (id int PRIMARY KEY, name text, tags text[], balance numeric(12,2), seen timestamptz)
CREATE TABLE visits (id bigint PRIMARY KEY, page text)
INSERT INTO people VALUES (1, 'Zoë', '{a,b}', 1.50, '2024-04-01 05:00:00+00'), (2, NULL, NULL, 'NaN', 'infinity')
INSERT INTO visits SELECT i, 'page ' || i FROM generate_series(1, 60) i
SET ROLE cdc
CREATE PUBLICATION freshet_crm_75b31515 WITH (publish_generated_columns = stored)
COMMENT ON PUBLICATION freshet_crm_75b31515 IS 'Kept up by Freshet, as freshet_crm_75b31515'
ALTER PUBLICATION freshet_crm_75b31515 ADD TABLE ONLY people
UPDATE people SET balance = 2 WHERE id = 1
ALTER PUBLICATION freshet_crm_75b31515 ADD TABLE ONLY visits
RESET ROLE
SELECT pg_create_logical_replication_slot('freshet_crm_75b31515', 'pgoutput', failover => true)
DO $$ BEGIN WHILE pg_current_wal_lsn() <= '0/5001078' LOOP PERFORM pg_log_standby_snapshot(), pg_switch_wal(); END LOOP; END $$
SELECT pg_replication_slot_advance('freshet_crm_75b31515', '0/5001078')

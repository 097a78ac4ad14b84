-- Nine more backlogs after the standard one. Each deletes rows that the one before inserted.
SET timezone = 'UTC';
SET synchronous_commit = off;
DO $$
BEGIN
  FOR i IN 20000 .. 199999 LOOP
    CALL add_orders(2000001 + i * 60, 60); COMMIT;
    UPDATE orders SET amount = amount + 1 WHERE id BETWEEN i % 20000 * 100 + 1 AND i % 20000 * 100 + 30; COMMIT;
    DELETE FROM orders WHERE id BETWEEN 800001 + i * 60 AND 800010 + i * 60; COMMIT;
  END LOOP;
END $$;

-- Nine more backlogs after the standard one. Each deletes rows that the one before inserted.
SET SESSION time_zone = '+00:00';
USE bench;
SET SESSION sql_log_bin = 0;
DELIMITER //
CREATE PROCEDURE change_more()
BEGIN
  DECLARE i INT DEFAULT 20000;
  WHILE i < 200000 DO
    CALL add_orders(2000001 + i * 60, 60);
    UPDATE orders SET amount = amount + 1 WHERE id BETWEEN i % 20000 * 100 + 1 AND i % 20000 * 100 + 30;
    DELETE FROM orders WHERE id BETWEEN 800001 + i * 60 AND 800010 + i * 60;
    SET i = i + 1;
  END WHILE;
END//
DELIMITER ;
SET SESSION sql_log_bin = 1;
CALL change_more();

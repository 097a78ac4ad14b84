CREATE DATABASE shop
USE shop
CREATE TABLE orders (id BIGINT UNSIGNED PRIMARY KEY, total DECIMAL(10,2), state ENUM('new','paid'), note VARCHAR(40) CHARACTER SET latin1, email VARCHAR(40), extra JSON, photo BLOB, placed DATETIME(3))
CREATE TABLE items (id INT PRIMARY KEY, size INT)
CREATE TABLE notes (id INT PRIMARY KEY, body TEXT)
INSERT INTO orders VALUES (1, 1.50, 'new', 'café', 'a@example.com', '{"a": [1]}', 0x00FF, '2024-04-01 05:00:00.123'), (2, NULL, NULL, NULL, NULL, NULL, NULL, '2024-04-01'), (3, -3, 'paid', '', 'c@example.com', 'null', '', '2024-04-01')
INSERT INTO items VALUES (1, 10), (2, 20)
INSERT INTO notes VALUES (1, 'one')
UPDATE orders SET state = 'paid' WHERE id = 1
DELETE FROM orders WHERE id = 2
INSERT INTO orders (id, placed) VALUES (4, '2024-04-01')
UPDATE orders SET total = 4 WHERE id = 4
ALTER TABLE items MODIFY size VARCHAR(10)
INSERT INTO items VALUES (3, 'large')
ALTER TABLE notes ADD author VARCHAR(20)
INSERT INTO notes VALUES (2, 'held', 'Ada')
INSERT INTO orders (id, placed) VALUES (5, '2024-05-05')
UPDATE orders SET note = 'später' WHERE id = 3
UPDATE notes SET author = 'Bob' WHERE id = 1

-- One transaction with more than 1 GB of row events, in text that does not compress.
USE bench;
INSERT INTO giant
SELECT 1001 + a.n * 1000 + b.n, 0, TO_BASE64(RANDOM_BYTES(780)) FROM thousand a, thousand b;

-- pgbench's kind of transaction, with an id that is printed once it has been committed.
\set id random(1, 1000000000000000)
\set account random(1, 1000)
\set teller random(1, 10)
\set delta random(-5000, 5000)
BEGIN;
UPDATE pgbench_accounts SET abalance = abalance + :delta WHERE aid = :account;
UPDATE pgbench_tellers SET tbalance = tbalance + :delta WHERE tid = :teller;
UPDATE pgbench_branches SET bbalance = bbalance + :delta;
INSERT INTO pgbench_history VALUES (:id, :teller, :account, :delta);
COMMIT;
\shell echo :id >&3

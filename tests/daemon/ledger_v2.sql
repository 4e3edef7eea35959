-- A ledger of the second version. Every release must read it, so never edit it: add a file for each new version.
PRAGMA application_id = 1413893200;
PRAGMA user_version = 2;
CREATE TABLE jobs (
  id TEXT PRIMARY KEY, input TEXT NOT NULL, destination TEXT NOT NULL, pipeline TEXT NOT NULL, state TEXT NOT NULL,
  content TEXT NOT NULL, recipe TEXT NOT NULL, conditions TEXT NOT NULL, attempts INTEGER NOT NULL,
  size INTEGER NOT NULL, modified_ns INTEGER NOT NULL, changed_ns INTEGER NOT NULL, inode INTEGER NOT NULL,
  verdict TEXT NOT NULL, error TEXT NOT NULL, products TEXT NOT NULL, products_stamp TEXT NOT NULL,
  summary TEXT NOT NULL, finished_unix_ms INTEGER NOT NULL, duration_ms INTEGER NOT NULL,
  wait TEXT NOT NULL DEFAULT '');
CREATE TABLE problems (subject TEXT PRIMARY KEY, message TEXT NOT NULL);
CREATE TABLE mounts (point TEXT PRIMARY KEY);
INSERT INTO mounts VALUES ('/mnt/share');
INSERT INTO jobs VALUES (
  'a', '/srv/in/good.tflite', '/srv/out/good', 'optimize', 'ok', 'c1', 'r1', '[3600000,0,[]]', 1, 4096, 1, 2, 3,
  'published', '', '[".report.json",".tflite"]', 'p1',
  '{"before":{"ops":9,"bytes":4096},"after":{"ops":5,"bytes":2048},"verification":"passed"}', 4102444800000, 25, '');
INSERT INTO jobs VALUES (
  'b', '/srv/in/stopped.tflite', '/srv/out/stopped', 'optimize', 'failed', 'c2', 'r1', '[3600000,0,["srun"]]', 1, 10,
  1, 2, 4, 'cancelled', 'the job was cancelled on the cluster', '[".report.json"]', 'p2',
  '{"before":null,"after":null,"verification":null}', 4102444800000, 5, '');

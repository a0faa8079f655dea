-- docs/sql.md describes these views. `at` is `time` in RFC 3339, UTC.

CREATE VIEW scale_ups AS
SELECT d.position, d.time, strftime('%Y-%m-%dT%H:%M:%fZ', d.time / 1000.0, 'unixepoch') AS at, d.id AS decision,
    p.value ->> 'group' AS node_group, p.value ->> 'from' AS from_size, p.value ->> 'to' AS to_size,
    d.detail ->> 'proposal' AS proposal
FROM decisions AS d, json_each(d.detail, '$.purchases') AS p;

CREATE VIEW scale_downs AS
SELECT d.position, d.time, strftime('%Y-%m-%dT%H:%M:%fZ', d.time / 1000.0, 'unixepoch') AS at, d.id AS decision,
    r.value ->> 'group' AS node_group, r.value ->> 'node' AS node, r.value ->> 'kind' AS reason,
    r.value ->> 'utilisation' AS utilisation, json_array_length(r.value, '$.moves') AS pods,
    d.detail ->> 'proposal' AS proposal, ended.kind AS result, ended.detail ->> '$.abandoned.type' AS abandoned_for
FROM decisions AS d, json_each(d.detail, '$.removals') AS r
LEFT JOIN removals AS ended ON ended.decision = d.id AND ended.node = r.value ->> 'node';

CREATE VIEW setbacks AS
SELECT d.position, d.time, strftime('%Y-%m-%dT%H:%M:%fZ', d.time / 1000.0, 'unixepoch') AS at, d.id AS decision,
    s.value ->> 'group' AS node_group, s.value ->> '$.cause.type' AS cause, s.value ->> '$.cause.fault.code' AS code,
    s.value ->> '$.cause.fault.message' AS message, s.value ->> 'until' AS until
FROM decisions AS d, json_each(d.detail, '$.setbacks') AS s;

CREATE VIEW pod_verdicts AS
SELECT d.position, d.time, strftime('%Y-%m-%dT%H:%M:%fZ', d.time / 1000.0, 'unixepoch') AS at, d.id AS decision,
    p.value ->> 'namespace' AS namespace, p.value ->> 'name' AS pod, p.value ->> 'uid' AS uid,
    f.value ->> '$.verdict.type' AS verdict, f.value -> 'verdict' AS detail
FROM decisions AS d, json_each(d.detail, '$.pods') AS f, json_each(f.value, '$.pods') AS p;

CREATE VIEW node_verdicts AS
SELECT d.position, d.time, strftime('%Y-%m-%dT%H:%M:%fZ', d.time / 1000.0, 'unixepoch') AS at, d.id AS decision,
    f.value ->> 'node' AS node, f.value ->> '$.verdict.type' AS verdict, f.value -> 'verdict' AS detail
FROM decisions AS d, json_each(d.detail, '$.nodes') AS f;

CREATE VIEW calls AS
SELECT a.position, a.time, strftime('%Y-%m-%dT%H:%M:%fZ', a.time / 1000.0, 'unixepoch') AS at, a.decision,
    a.id AS action, a.kind, a.node_group, a.node, a.detail, o.kind AS outcome, o.time - a.time AS millis,
    o.detail ->> 'message' AS error
FROM actions AS a
LEFT JOIN outcomes AS o ON o.position = (SELECT max(position) FROM outcomes WHERE action = a.id);

CREATE VIEW evictions AS
SELECT position, time, at, decision, node, detail ->> '$.pod.namespace' AS namespace, detail ->> '$.pod.name' AS pod,
    outcome, error
FROM calls WHERE kind = 'evict';

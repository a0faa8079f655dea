-- docs/sql.md describes these views. `at` is `time` as a timestamp.

CREATE VIEW scale_ups AS
SELECT d.position, d.time, to_timestamp(d.time / 1000.0) AS at, d.id AS decision,
    p ->> 'group' AS node_group, (p -> 'from')::bigint AS from_size, (p -> 'to')::bigint AS to_size,
    (d.detail::jsonb -> 'proposal')::boolean AS proposal
FROM decisions AS d, jsonb_array_elements(d.detail::jsonb -> 'purchases') AS p;

CREATE VIEW scale_downs AS
SELECT d.position, d.time, to_timestamp(d.time / 1000.0) AS at, d.id AS decision,
    r ->> 'group' AS node_group, r ->> 'node' AS node, r ->> 'kind' AS reason,
    (r -> 'utilisation')::float8 AS utilisation, jsonb_array_length(r -> 'moves') AS pods,
    (d.detail::jsonb -> 'proposal')::boolean AS proposal, ended.kind AS result,
    ended.detail::jsonb #>> '{abandoned,type}' AS abandoned_for
FROM decisions AS d CROSS JOIN jsonb_array_elements(d.detail::jsonb -> 'removals') AS r
LEFT JOIN removals AS ended ON ended.decision = d.id AND ended.node = r ->> 'node';

CREATE VIEW setbacks AS
SELECT d.position, d.time, to_timestamp(d.time / 1000.0) AS at, d.id AS decision,
    s ->> 'group' AS node_group, s #>> '{cause,type}' AS cause, s #>> '{cause,fault,code}' AS code,
    s #>> '{cause,fault,message}' AS message, (s ->> 'until')::timestamptz AS until
FROM decisions AS d, jsonb_array_elements(d.detail::jsonb -> 'setbacks') AS s;

CREATE VIEW pod_verdicts AS
SELECT d.position, d.time, to_timestamp(d.time / 1000.0) AS at, d.id AS decision,
    p ->> 'namespace' AS namespace, p ->> 'name' AS pod, p ->> 'uid' AS uid,
    f #>> '{verdict,type}' AS verdict, f -> 'verdict' AS detail
FROM decisions AS d, jsonb_array_elements(d.detail::jsonb -> 'pods') AS f, jsonb_array_elements(f -> 'pods') AS p;

CREATE VIEW node_verdicts AS
SELECT d.position, d.time, to_timestamp(d.time / 1000.0) AS at, d.id AS decision,
    f ->> 'node' AS node, f #>> '{verdict,type}' AS verdict, f -> 'verdict' AS detail
FROM decisions AS d, jsonb_array_elements(d.detail::jsonb -> 'nodes') AS f;

CREATE VIEW calls AS
SELECT a.position, a.time, to_timestamp(a.time / 1000.0) AS at, a.decision,
    a.id AS action, a.kind, a.node_group, a.node, a.detail::jsonb AS detail, o.kind AS outcome,
    o.time - a.time AS millis, o.detail::jsonb ->> 'message' AS error
FROM actions AS a
LEFT JOIN outcomes AS o ON o.position = (SELECT max(position) FROM outcomes WHERE action = a.id);

CREATE VIEW evictions AS
SELECT position, time, at, decision, node, detail #>> '{pod,namespace}' AS namespace, detail #>> '{pod,name}' AS pod,
    outcome, error
FROM calls WHERE kind = 'evict';

use super::*;

const HEAD: &str = "duration: 1h\ngroups:\n- {name: pool, max: 3, capacity: {cpu: 4, memory: 16Gi}}\n";
const WEB: &str = "{kind: Deployment, metadata: {name: web}, spec: {replicas: 5, template: {spec: \
                   {containers: [{resources: {requests: {cpu: 1}}}]}}}}";

fn play(text: &str, folder: &Path) -> Result<Ending, ScenarioError> {
    Scenario::parse("s.yaml", text, folder)?.play(|_| {})
}

#[test]
fn an_error_names_the_line_and_the_cause() {
    let bad_cpu = format!("objects:\n- {}", WEB.replace("cpu: 1", "cpu: lots"));
    let no_class = format!("objects:\n- {}", WEB.replace("{containers", "{priorityClassName: high, containers"));
    let cases = [
        ("- {name: pool, max: 1, capacity: {cpu: 1, memory: 1Gi}}", "s.yaml:4: there is already a group named pool"),
        ("- {name: b, min: 2, max: 1}", "s.yaml:4: group b needs a `max` of at least its `min`, 2"),
        ("- {name: b, max: 1}", "s.yaml:4: group b needs a `capacity`"),
        ("- {name: b, maximum: 1}", "unknown field `maximum`"),
        ("- {name: b, maximum: 1}", "line 4"),
        ("- {name: b, boot: soon}", "expected a duration"),
        ("- {name: b, boot: soon}", "line 4"),
        ("- {name: b, taints: [gpu]}", "is not a taint"),
        ("- {name: b, size: 4000000000}", "over the limit"),
        ("flags: [--no-such-flag]", "s.yaml:4: "),
        (&bad_cpu, "s.yaml:5: Deployment web: spec.template.spec.containers[0].resources.requests"),
        (&no_class, "s.yaml:5: Deployment web: there is no PriorityClass high"),
        ("objects:\n- {kind: Deploymnet, metadata: {name: web}}", "s.yaml:5: Deploymnet web is nothing that"),
        ("objects:\n- {kind: Node, metadata: {name: a}}", "s.yaml:5: Node a: nodes come from `groups`"),
        ("objects:\n- missing.yaml", "s.yaml:5: missing.yaml: cannot be read"),
        ("timeline:\n- {recover: pool}", "s.yaml:5: a step needs a time"),
        ("timeline:\n- {at: 2h, recover: pool}", "s.yaml:5: this step is at 2h, after the end"),
        ("timeline:\n- {at: 2m, recover: pool}\n- {at: 1m, recover: pool}", "s.yaml:6: this step is at 1m, before"),
        ("timeline:\n- {at: 1m}", "s.yaml:5: a step has `at` and one thing to do"),
        ("timeline:\n- {at: 1m, fail: {pool: fire}}", "s.yaml:5: fail.pool: unknown variant `fire`"),
        ("timeline:\n- {at: 1m, expect: {pods: 1}}", "`pods` cannot be expected"),
        ("timeline:\n- {at: 1m, scale: {deployment/web: 1}}", "s.yaml:5: there is no workload named default/web"),
        ("timeline:\n- {at: 1m, autoscaler: start}", "s.yaml:5: the autoscaler is already running"),
        ("timeline:\n- {at: 1m, recover: \"a\\e[2J\\nb\"}", "s.yaml:5: there is no group named a"),
    ];
    for (tail, expected) in cases {
        let error = play(&format!("{HEAD}{tail}\n"), Path::new("")).unwrap_err().to_string();
        assert!(error.contains(expected) && !error.contains(char::is_control), "{tail}\ngave: {error}");
    }
}

#[test]
fn an_unmet_expectation_is_a_failure() {
    let text = format!("{HEAD}objects: [{WEB}]\ntimeline:\n- {{at: 5m, expect: {{running: 5, sizes: {{pool: 3}}}}}}");
    let failures = play(&text, Path::new("")).unwrap().failures;
    assert_eq!(failures, [ScenarioError("s.yaml:6: at 5m, expected sizes {pool: 3}, found {pool: 2}".into())]);
}

#[test]
fn files_as_people_save_them_play_the_same() {
    let folder = tempfile::tempdir().unwrap();
    let saved = |text: String| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let manifests = format!("kind: Service\nmetadata: {{name: web}}\n---\n{WEB}\n");
    std::fs::write(folder.path().join("web.yaml"), saved(manifests)).unwrap();
    let clean = play(&format!("{HEAD}objects: [{WEB}]"), folder.path()).unwrap();
    let other = play(&saved(format!("{HEAD}objects: [web.yaml]")), folder.path()).unwrap();
    assert_eq!(clean.snapshot.running, 5);
    assert_eq!((clean.snapshot, clean.tally), (other.snapshot, other.tally));
}

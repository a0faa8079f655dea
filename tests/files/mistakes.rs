//! What is ambiguous or broken gets one line that says where, and repeats no credential.

use crate::kinds::*;

#[test]
fn a_key_that_is_given_twice_is_refused_with_its_line() {
    let folder = Folder::new();
    for kind in ALL {
        let is_key = |line: &&str| line.starts_with(char::is_alphanumeric);
        let (key, _) = kind.clean.lines().rfind(is_key).unwrap().split_once(':').unwrap();
        let cause = format!("line {}: the key `{key}` is given twice", kind.clean.lines().count() + 1);
        assert_refused(&folder.told(kind, format!("{}{key}: []\n", kind.clean)), kind, &cause);
    }
}

#[test]
fn another_encoding_is_refused_with_its_line() {
    let folder = Folder::new();
    for kind in ALL {
        let latin1 = [b"# One\n# Z\xfcrich\n", kind.clean.as_bytes()].concat();
        assert_refused(&folder.told(kind, latin1), kind, "line 2: this is not UTF-8");
    }
}

#[test]
fn what_could_mean_two_things_is_refused_with_its_line() {
    let folder = Folder::new();
    let twice = |kind: &Kind| format!("{0}---\n{0}", kind.clean);
    let json = |pod: &str| format!("{{\"kind\": \"List\", \"items\": [\n{{\"kind\": \"Pod\",\n{pod}");
    for (kind, text, cause) in [
        (&SCENARIO, twice(&SCENARIO), "line 10: a second document"),
        (&SCENARIO, SCENARIO.clean.replace("0.25", "0,25"), "line 5: "),
        (&CLOUD, twice(&CLOUD), "line 5: a second document"),
        (&PRIORITIES, twice(&PRIORITIES), "line 6: a second document"),
        (&GROUPS, twice(&PRICED_GROUPS), "line 6: spot is named twice"),
        (&PRICED_GROUPS, PRICED_GROUPS.clean.replace("0.125", "0,125"), "line 1: price: "),
        (&CHART, twice(&CHART), "line 19: this is a second ConfigMap"),
        (&CHART, CHART.clean.replace("      - pool", "    57: []"), "line 2: the key `57` is given twice"),
        (&MANIFESTS, MANIFESTS.clean.replace("cpu: 3", "cpu: 3 cores"), "line 4: Deployment web: "),
        (&DUMP, twice(&DUMP).replacen("cpu: 3", "cpu: 1", 1), "line 17: Pod db differs from the one at line 5"),
        (&MANIFESTS, String::new(), "it has no object"),
        (&MANIFESTS, MANIFESTS.clean.replace("Deployment", "deployment"), "line 4: the kind deployment must be"),
        (&DUMP, DUMP.clean.replace("kind: Pod", "kind: 'Pod '"), "line 5: \"Pod \" is not a kind"),
        (&CHART, CHART.clean.replace("ConfigMap", "Configmap"), "line 1: the kind Configmap must be"),
        (&DUMP, json("\"spec\": {},\n\"spec\": {}}]}"), "line 4: the key `spec` is given twice"),
        (&DUMP, json("// A comment\n\"spec\": {}}]}"), "line 3: not valid JSON"),
        (&DUMP, json("\"metadata\": {\"na"), "line 3: not valid JSON: EOF"),
        (&DUMP, "apiVersion: v1\nitems:\n- {kind: Node, metadata: {name: a}}\n".into(), "line 1: an object needs"),
    ] {
        assert_refused(&folder.told(kind, text), kind, cause);
    }
}

#[test]
fn no_error_repeats_a_credential() {
    let folder = Folder::new();
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let login = format!("app:hunter2@{}", listener.local_addr().unwrap());
    let url = format!("postgres://{login}/log");
    let env = "containers: [{env: [{name: PASSWORD, value: hunter2}] image";
    let told = [
        folder.told(&DUMP, "hunter2"),
        folder.told(&DUMP, DUMP.clean.replace("containers: [{", env)),
        folder.told(&CLOUD, format!("address: {login}")),
        folder.told(&CHART, CHART.clean.replace("- 17", &format!("- {url}"))),
        folder.shell(&format!("tidelog status --store {url}")),
        folder.shell(&format!("tidelog status {url}")),
        folder.shell(&format!("tidelog status --server http://{login}")),
        folder.shell(&format!("tidelog simulate scenario.yaml --store {url}")),
        folder.shell(&format!("tidelog export --to {url}")),
        folder.shell(&format!("tidelog run '--store {url}'")),
        folder.shell(&format!("tidelog run --cloud-provider=externalgrpc --cloud-config={url}")),
    ];
    for told in told {
        assert!(told.starts_with("tidelog: ") && !told.contains("hunter2"), "{told}");
    }
}

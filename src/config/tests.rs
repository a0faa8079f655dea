use std::collections::BTreeSet;

use super::{flag::Treatment, *};

fn parsed(line: &str) -> Config {
    parse(line.split_whitespace()).unwrap()
}

#[test]
fn gos_spellings_are_alike() {
    for (plain, others) in [
        ("--v=4", &["--v 4", "-v=4", "-v 4", "-v4", "--v=1 --v=4"][..]),
        ("--max-nodes-total=16", &["--max_nodes_total 16", "--max-nodes-total=0x10", "--max-nodes-total=020"]),
        ("--force-ds", &["--force-ds=1", "--force-ds=T", "--force-ds=false --force-ds"]),
        ("--expendable-pods-priority-cutoff=-5", &["--expendable-pods-priority-cutoff -5"]),
        ("--allowed-scheduler-names=a,b", &["--allowed-scheduler-names=a --allowed-scheduler-names=b"]),
        ("--startup-taint=a --startup-taint=b", &["--ignore-taint=a --startup-taint b"]),
        (
            "--max-scale-down-parallelism=3",
            &["--max-empty-bulk-delete=3", "--max-scale-down-parallelism=3 --max-empty-bulk-delete=9"],
        ),
    ] {
        assert_ne!(parsed(plain), Config::default(), "{plain}");
        others.iter().for_each(|other| assert_eq!(parsed(other), parsed(plain), "{other}"));
    }
}

#[test]
fn values_reach_their_settings() {
    let Config { policy, address, max_startup_time, .. } = parsed(
        "--expander=priority,least-waste --cores-total=0:16 --gpu-total=t4:1:8 --drain-priority-config=100:20,-1:60
         --max-total-unready-percentage=33.3 --unremovable-node-recheck-timeout=2s --status-taint=a,b
         --address=:9000 --max-failing-time=1h",
    );
    assert_eq!(policy.scale_up.expanders, [Expander::Priority, Expander::LeastWaste]);
    assert_eq!(policy.limits.cores, Range { min: 0, max: 16 });
    assert_eq!(policy.limits.gpus["t4"], Range { min: 1, max: 8 });
    assert_eq!(policy.drain.priority_bands, [(-1, Span::seconds(60)), (100, Span::seconds(20))].into());
    assert_eq!(policy.health.max_unready, Ratio(333_000));
    assert_eq!(policy.scale_down.retry_delay, Span::seconds(2));
    assert_eq!(policy.templates.status_taints, ["a,b"]);
    assert_eq!((&*address, max_startup_time), ("0.0.0.0:9000", Span::hours(1)));
}

#[test]
fn what_has_no_effect_is_said_once() {
    let config = parsed(
        "--logtostderr --profiling --profiling=0 --enable-proactive-scaleup --enable-proactive-scaleup=0
         --scale-down-enabled false -- --v=9",
    );
    let starts = [
        "--logtostderr has",
        "--profiling has",
        "--enable-proactive-scaleup has",
        "`--scale-down-enabled false` turns",
    ];
    assert_eq!(config.notes.len(), 5, "{:?}", config.notes);
    config.notes.iter().zip(starts).for_each(|(note, start)| assert!(note.starts_with(start), "{note}"));
    assert_eq!(Config { notes: Vec::new(), ..config }, Config::default());
}

#[test]
fn a_mistake_gets_one_line_that_names_it() {
    for (line, expected) in [
        (
            "--scale-down-uneeded-time=1m",
            "unknown flag --scale-down-uneeded-time: did you mean --scale-down-unneeded-time?",
        ),
        ("--balance-similar", "did you mean --balance-similar-node-groups?"),
        ("--zzz", "--help"),
        ("-logtostderr", "write --logtostderr"),
        ("--scan-interval", "--scan-interval needs a value"),
        ("--scan-interval=10", "--scan-interval=10: expected a duration"),
        ("--scan-interval=0", "above zero"),
        ("--scale-down-unneeded-time=-1m", "negative"),
        ("--scale-down-utilization-threshold=NaN", "expected a number"),
        ("--scale-down-enabled=no", "true or false"),
        ("--max-nodes-total=--1", "whole number"),
        ("--max-nodes-total=99999999999", "out of range"),
        ("--max-binpacking-time=soon", "expected a duration"),
        ("--cores-total=9:1", "between 0 and max"),
        ("--gpu-total=1:2", "after the GPU's type"),
        ("--drain-priority-config=5", "priority:seconds"),
        ("--expander=random,price", "must come last"),
        ("--expander=price,price", "twice"),
        ("--retain-size=5", "at least 1Mi"),
        ("--retain-detail=500d", "--retain-decisions must be at least"),
        ("--api-tls-key-file=key.pem", "give both"),
        ("--cloud-provider=kwok", "externalgrpc"),
        ("--namespace=a/b", "Kubernetes name"),
        ("--address=8085", "host:port"),
        ("--store=", "empty"),
        ("--enable-provisioning-requests", "does not serve ProvisioningRequests; remove the flag"),
        ("--scheduler-config-file=x.yaml", "not supported"),
        ("--drain-priority-config=0:5 --max-graceful-termination-sec=9", "only one"),
        ("--allowed-scheduler-names=a --bypassed-scheduler-names=b", "must be in"),
        ("--leader-elect-lease-duration=10s", "renew-deadline must be shorter"),
        ("--v=a\nb", r"--v=a\nb: "),
    ] {
        let error = parse(line.split(' ')).unwrap_err().to_string();
        assert!(error.contains(expected) && !error.contains('\n'), "{line}: {error}");
    }
}

#[test]
fn each_flag_is_listed_once_and_its_documented_default_is_its_default() {
    let mut names = BTreeSet::new();
    for flag in table::flags() {
        assert!(names.insert(flag.name), "{}", flag.name);
        let Treatment::Honoured(field) = flag.treatment else { continue };
        let (_, default) = field(&mut Config::default()).describe();
        if !default.is_empty() {
            let config = parsed(&format!("--{}={default}", flag.name));
            assert_eq!(Config { api_address: None, chose_cordon: false, ..config }, Config::default(), "{}", flag.name);
        }
    }
}

#[test]
fn help_outranks_a_bad_value() {
    assert!(parsed("--v=x -h").help);
    assert!(help().contains("  --scan-interval=DURATION (default 10s)\n"));
}

#[test]
fn cordons_are_on_by_default_where_cluster_autoscaler_would_lift_them() {
    let cordons = |flags: &[&str], version| parse(flags).unwrap().on_kubernetes(version).policy.drain.cordon;
    assert!(cordons(&[], "v1.34.3") && !cordons(&[], "v1.33.6-eks-1"));
    assert!(cordons(&["--cordon-node-before-terminating"], "v1.31.5"));
    assert!(!cordons(&["--cordon-node-before-terminating=false"], "v1.36.0"));
}

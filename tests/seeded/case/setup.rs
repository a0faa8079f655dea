//! Random groups and policies. The timers are short, so that much happens in a few minutes.

use tidelog::{
    model::*,
    sim::{CloudSpec, GroupSpec, Setup},
};

use super::Dice;

pub const START: Time = Time(1_767_571_200_000);
pub const POOL_LABEL: &str = "pool";
pub const DEDICATED_TAINT: &str = "dedicated";
pub const GPU: &str = "nvidia.com/gpu";
pub const DISK_DRIVER: &str = "disks.example.com";
const GPU_LABEL: &str = "accelerator";
const STARTUP_TAINT: &str = "startup-taint.cluster-autoscaler.kubernetes.io/network";

pub(super) fn generate(dice: &mut Dice, seed: u64) -> Setup {
    let names = &["a", "b", "c"][..dice.pick(&[1, 2, 2, 3])];
    let mut groups: Vec<_> = names.iter().map(|name| group(dice, name, *name != "a")).collect();
    if names.len() > 1 && dice.percent(10) {
        groups[1].0.managed = false;
    }
    let latency = Span::millis(dice.pick(&[20, 200, 200, 2000]));
    let cloud = CloudSpec { latency, gpu_label: Some(GPU_LABEL.into()), pod_prices: None };
    Setup { start: START, seed, policy: policy(dice, &groups), cloud, groups }
}

fn group(dice: &mut Dice, name: &str, may_be_special: bool) -> (GroupSpec, u32) {
    let cores = dice.pick(&[2, 4, 4, 8]);
    let mut capacity = Resources::new(cores * 1000, (cores * 4) << 30, dice.pick(&[6, 110, 110]));
    let mut labels: Labels = [(POOL_LABEL, name), (ZONE_LABEL, dice.pick(&["east", "west"]))].into_iter().collect();
    if may_be_special && dice.percent(15) {
        capacity.set(GPU, 2);
        labels.insert(GPU_LABEL.into(), "large".into());
    }
    let taints = (may_be_special && dice.percent(20)).then(|| Taint::no_schedule(DEDICATED_TAINT));
    let machine = Machine { labels, taints: taints.into_iter().collect(), allocatable: capacity.clone(), capacity };
    let zero_or_max = may_be_special && dice.percent(10);
    let (min, max, size) = if zero_or_max {
        (0, 2, dice.pick(&[0, 2]))
    } else {
        let min = dice.pick(&[0, 0, 0, 1, 2]);
        let max = min + dice.between(2, 8);
        (min, max, dice.between(min, max.min(min + 3)))
    };
    let overrides = GroupOverrides { zero_or_max: Some(zero_or_max), ..GroupOverrides::default() };
    let group = GroupSpec {
        name: name.into(),
        bounds: Bounds { min, max },
        details: GroupDetails { template: Some(machine.clone()), overrides, price: None },
        attach_limits: dice.percent(20).then(|| (DISK_DRIVER.into(), 2)).into_iter().collect(),
        boot: dice.seconds(5, 50),
        shutdown: dice.seconds_of(&[0, 5, 30]),
        ready_after: dice.seconds_of(&[0, 0, 10]),
        gpus_after: Span::seconds(machine.capacity.gpus() * 10),
        startup_taint: dice.percent(10).then(|| (Taint::no_schedule(STARTUP_TAINT), Span::seconds(15))),
        managed: true,
        machine,
    };
    (group, size)
}

fn policy(dice: &mut Dice, groups: &[(GroupSpec, u32)]) -> Policy {
    let mut policy = Policy { scan_interval: dice.seconds_of(&[10, 20, 30]), ..Policy::default() };
    let Policy { groups: options, limits, scale_up, balancing, health, scale_down, drain, .. } = &mut policy;
    options.utilisation_threshold = Ratio(dice.pick(&[500_000, 700_000, 950_000]));
    options.unneeded_time = dice.seconds_of(&[5, 20, 60]);
    options.unready_time = dice.seconds_of(&[20, 60]);
    options.provision_time = dice.seconds_of(&[90, 120]);
    options.startup_time = Span::minutes(4);
    options.ignore_daemon_utilisation = dice.percent(30);

    let nodes: u32 = groups.iter().map(|(_, size)| size).sum();
    let cores: i64 = groups.iter().map(|(group, size)| group.machine.capacity.cpu / 1000 * i64::from(*size)).sum();
    match dice.between(0, 9) {
        0 | 1 => limits.max_nodes = Some(nodes + dice.between(1, 3)),
        2 => limits.cores.max = cores + i64::from(dice.between(2, 12)),
        3 => limits.memory_gib.max = 4 * (cores + i64::from(dice.between(2, 12))),
        4 => limits.cores.min = cores / 2,
        _ => {}
    }

    use Expander::*;
    scale_up.expanders.extend(dice.pick(&[None, Some(Random), Some(MostPods), Some(LeastWaste), Some(LeastNodes)]));
    scale_up.enforce_min_size = dice.percent(20);
    scale_up.new_pod_delay = dice.seconds_of(&[0, 0, 0, 10]);
    scale_up.max_nodes_per_step = dice.pick(&[1, 1000, 1000, 1000]);
    (balancing.enabled, balancing.ignored_labels) = (dice.percent(30), vec![POOL_LABEL.into()]);
    (health.initial_backoff, health.max_backoff) = (Span::seconds(30), Span::minutes(2));

    scale_down.delay_after_add = dice.seconds_of(&[0, 20, 60]);
    scale_down.delay_after_delete = dice.seconds_of(&[0, 0, 20]);
    scale_down.delay_after_failure = dice.seconds_of(&[0, 30]);
    scale_down.retry_delay = dice.seconds_of(&[10, 60]);
    scale_down.local_delays = dice.percent(20);
    scale_down.max_removals = dice.pick(&[1, 10, 10]);
    scale_down.max_drains = dice.pick(&[1, 1, 3]);
    scale_down.max_soft_taints = dice.pick(&[0, 1, 10, 10]);
    scale_down.candidate_ttl = dice.seconds_of(&[0, 600]);

    drain.skip_system_pods = dice.percent(80);
    drain.system_pod_timeout = Span::hours(24);
    drain.skip_local_storage = dice.percent(80);
    drain.max_grace = dice.seconds_of(&[20, 600]);
    drain.max_eviction_time = dice.seconds_of(&[30, 120]);
    drain.cordon = dice.percent(70);
    drain.evict_daemons_of_empty = dice.percent(30);
    drain.delay_after_taint = dice.seconds_of(&[0, 5, 5]);
    drain.deletion_delay_timeout = Span::seconds(40);
    if dice.percent(10) {
        drain.priority_bands = [(0, Span::seconds(20)), (100, Span::seconds(60))].into();
    }
    policy
}

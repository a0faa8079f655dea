use reqwest::Url;

use super::*;
use crate::config::Config;

/// A group whose instances are named by letters. A capital is one that is leaving.
#[derive(Default)]
struct Fake {
    target: u32,
    instances: &'static str,
    is_barred: bool,
    /// Growth is accepted, and then taken back.
    is_sold_out: bool,
    /// The removal of this one is refused.
    stubborn: &'static str,
    writes: Arc<Mutex<Vec<String>>>,
}

#[async_trait]
impl Service for Fake {
    type Pool = ();

    const REMOVALS_PER_CALL: usize = 1;
    const PAGE: &str = "";

    async fn list(&self) -> Result<Listing, Fault> {
        Ok(Listing::default())
    }

    async fn read(&self, _: &str) -> Result<Reading<()>, Fault> {
        let instance = |name: char| {
            let state = if name.is_uppercase() { InstanceState::Deleting } else { InstanceState::Running };
            Instance { id: name.to_string().into(), handle: name.into(), state }
        };
        let reading = Reading::new(self.target, self.instances.chars().map(instance).collect(), ());
        Ok(Reading { barred: self.is_barred.then(|| fault("Barred", "")), ..reading })
    }

    async fn describe(&self, _: &str) -> Result<Traits, Fault> {
        Ok(Traits::without_options(Ok(None)))
    }

    async fn resize(&self, _: Uid, _: &Reading<()>, to: u32) -> Sent {
        self.writes.lock().unwrap().push(format!("size {to}"));
        Ok(vec![Operation::at("http://127.0.0.1/operation".parse().unwrap())])
    }

    async fn remove(&self, _: Uid, _: &Reading<()>, leavers: &[Leaver<'_>]) -> Sent {
        let name = &leavers[0].instance.handle;
        self.writes.lock().unwrap().push(format!("remove {name}"));
        if name == self.stubborn { Err(fault("No", "").into()) } else { Ok(Vec::new()) }
    }

    async fn progress(&self, _: &Url) -> Result<Progress, Fault> {
        Ok(if self.is_sold_out { Progress::Failed(fault("SoldOut", "")) } else { Progress::Ended })
    }

    async fn examine(&self, _: &Catalog) -> Vec<Finding> {
        Vec::new()
    }
}

/// With what tells the writes that were made.
fn cloud(fake: Fake, config: &Config) -> (Arc<dyn Cloud>, impl Fn() -> String + use<>) {
    let writes = fake.writes.clone();
    (Native::over(fake, &Setup::new(config, BTreeMap::new())), move || writes.lock().unwrap().join(", "))
}

fn resize(from: u32, to: u32) -> Resize {
    Resize { group: "g".into(), from, to }
}

fn members(ids: &[&str]) -> Vec<Member> {
    ids.iter()
        .map(|id| Member {
            instance: (*id).into(),
            node: None,
            labels: Labels::default(),
            failed: false,
            decision: None,
        })
        .collect()
}

fn refusal(outcome: Outcome) -> Str {
    let Outcome::Failed(fault) = outcome else { panic!("{outcome:?}") };
    fault.code
}

#[tokio::test]
async fn an_old_target_is_not_written_over_a_larger_one() {
    let (cloud, writes) = cloud(Fake { target: 5, instances: "abcde", ..Fake::default() }, &Config::default());
    assert_eq!(refusal(cloud.grow(Uid::default(), &resize(2, 3)).await), "SizeChanged");
    assert_eq!(writes(), "");
}

#[tokio::test]
async fn a_target_is_lowered_to_the_members_and_no_further() {
    let (cloud, writes) = cloud(Fake { target: 4, instances: "abC", ..Fake::default() }, &Config::default());
    assert_eq!(refusal(cloud.cancel(Uid::default(), &resize(4, 1)).await), "BareShrink");
    assert_eq!(cloud.cancel(Uid::default(), &resize(4, 2)).await, Outcome::Done);
    assert_eq!(writes(), "size 2");
}

#[tokio::test]
async fn only_members_that_stay_are_removed_and_no_size_follows() {
    let (cloud, writes) = cloud(Fake { target: 3, instances: "abC", ..Fake::default() }, &Config::default());
    let leavers = members(&["b", "C", "gone", "unfilled://g/1-of-1"]);
    assert_eq!(cloud.delete(Uid::default(), &resize(3, 0), &leavers).await, Outcome::Done);
    assert_eq!(writes(), "size 2, remove b");
}

#[tokio::test]
async fn a_removal_that_is_refused_half_way_is_unknown() {
    let (cloud, _) = cloud(Fake { target: 2, instances: "ab", stubborn: "b", ..Fake::default() }, &Config::default());
    assert_eq!(refusal(cloud.delete(Uid::default(), &resize(2, 1), &members(&["b"])).await), "No");
    assert!(matches!(cloud.delete(Uid::default(), &resize(2, 0), &members(&["a", "b"])).await, Outcome::Unknown(_)));
}

#[tokio::test]
async fn growth_that_is_taken_back_shows_as_failed_instances_until_they_are_given_up() {
    let (cloud, writes) =
        cloud(Fake { target: 1, instances: "a", is_sold_out: true, ..Fake::default() }, &Config::default());
    cloud.grow(Uid::default(), &resize(1, 3)).await;
    let size = cloud.read("g").await.unwrap();
    let failed = InstanceState::Failed(Box::new(fault("SoldOut", "")));
    let ids: Vec<_> = size.instances.iter().filter(|(_, state)| **state == failed).map(|(id, _)| &**id).collect();
    assert_eq!((size.target, ids.len()), (3, 2));
    assert_eq!(cloud.delete(Uid::default(), &resize(3, 1), &members(&ids)).await, Outcome::Done);
    assert_eq!((cloud.read("g").await.unwrap().target, &*writes()), (1, "size 3"));
}

#[tokio::test]
async fn a_removal_that_has_begun_ends_the_count_of_a_failed_growth() {
    let fake = Fake { target: 1, instances: "a", is_sold_out: true, stubborn: "a", ..Fake::default() };
    let (cloud, _) = cloud(fake, &Config::default());
    cloud.grow(Uid::default(), &resize(1, 2)).await;
    assert_eq!(refusal(cloud.delete(Uid::default(), &resize(2, 1), &members(&["a"])).await), "No");
    assert_eq!(cloud.read("g").await.unwrap().target, 1);
}

#[tokio::test]
async fn only_shadow_mode_reads_a_group_that_is_anothers() {
    let (mut config, barred) = (Config::default(), || Fake { is_barred: true, ..Fake::default() });
    let (live, writes) = cloud(barred(), &config);
    assert_eq!(live.read("g").await.unwrap_err().code, "Barred");
    assert_eq!((&*refusal(live.grow(Uid::default(), &resize(0, 1)).await), &*writes()), ("Barred", ""));
    config.cluster.read_only = true;
    assert!(cloud(barred(), &config).0.read("g").await.is_ok());
}

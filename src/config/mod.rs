//! Cluster Autoscaler's flags, and tidelog's own, to a `Policy` and the settings of the edges.

mod amendment;
mod cloud;
mod field;
mod flag;
mod manual;
mod policy_file;
mod rules;
mod syntax;
mod table;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

pub use amendment::{Amendment, policy_flags};
pub use cloud::{CloudSettings, Provider};
pub use field::{age, name as object_name, switch};
pub use manual::help;
pub use policy_file::flags_in;

use self::syntax::CommandLine;
use crate::model::*;

pub const DEFAULT_STORE: &str = "tidelog.db";
/// It replaces the default, so that a container can keep a password out of its arguments.
pub const STORE_VARIABLE: &str = "TIDELOG_STORE";
pub const DEFAULT_API_ADDRESS: &str = "127.0.0.1:8086";

#[derive(Clone, Debug, PartialEq)]
pub struct Config {
    pub policy: Policy,
    /// `--help` was given, so nothing else was checked.
    pub help: bool,
    /// A line to log for each flag or argument that has no effect.
    pub notes: Vec<String>,
    pub provider: Option<Provider>,
    pub cloud_config: Option<PathBuf>,
    pub cloud: CloudSettings,
    pub cluster: ClusterSettings,
    pub election: ElectionSettings,
    pub store: String,
    pub retention: Retention,
    pub policy_file: Option<PathBuf>,
    pub expander_url: String,
    pub expander_authority: Option<PathBuf>,
    pub address: String,
    /// `None` asks for `DEFAULT_API_ADDRESS`, if that is free.
    pub api_address: Option<String>,
    pub api_certificate: Option<PathBuf>,
    pub api_key: Option<PathBuf>,
    pub status_as_text: bool,
    /// `--cordon-node-before-terminating` was given.
    chose_cordon: bool,
    pub verbosity: u32,
    pub json_logs: bool,
    pub per_group_metrics: bool,
    pub max_inactivity: Span,
    pub max_failing_time: Span,
    /// At least as long as the two above.
    pub max_startup_time: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Retention {
    /// How long observations are kept, and how long decisions.
    pub detail: Span,
    pub decisions: Span,
    pub max_bytes: i64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ClusterSettings {
    pub kubeconfig: Option<PathBuf>,
    /// The API server's URL, used when there is no kubeconfig. With neither, the pod's service account is.
    pub server: String,
    pub namespace: String,
    pub user_agent: String,
    pub qps: f64,
    pub burst: u32,
    pub write_status: bool,
    pub status_config_map: String,
    pub repeat_events: bool,
    /// Shadow mode.
    pub read_only: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ElectionSettings {
    pub enabled: bool,
    pub lease: String,
    pub lease_duration: Span,
    pub renew_deadline: Span,
    pub retry_period: Span,
}

/// One line that names the flag, and says what to do.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ConfigError(String);

/// Reads the arguments that follow `tidelog run`.
pub fn parse(args: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Config, ConfigError> {
    let line = CommandLine::read(args.into_iter().map(|arg| arg.as_ref().to_owned()))?;
    let mut config = Config { help: line.help, ..Config::default() };
    if line.help {
        return Ok(config);
    }
    for (flag, value) in line.in_force() {
        flag.apply(value, &mut config)?;
    }
    config.notes = line.notes()?;
    config.notes.extend(config.provider.into_iter().flat_map(|provider| provider.notes(&line)));
    config.chose_cordon = line.has("cordon-node-before-terminating");
    if config.cluster.read_only {
        config.election.enabled = false;
    }
    config.max_startup_time = config.max_startup_time.max(config.max_inactivity).max(config.max_failing_time);
    match contradiction(&config, &line) {
        Some(cause) => Err(ConfigError(cause.into())),
        None => Ok(config),
    }
}

fn contradiction(config: &Config, line: &CommandLine) -> Option<&'static str> {
    let ScaleUpPolicy { allowed_schedulers: allowed, bypassed_schedulers: bypassed, .. } = &config.policy.scale_up;
    let election = &config.election;
    if line.has("drain-priority-config") && line.has("max-graceful-termination-sec") {
        Some("--drain-priority-config replaces --max-graceful-termination-sec: give only one of them")
    } else if !allowed.is_empty() && !bypassed.iter().all(|name| allowed.contains(name)) {
        Some("every name in --bypassed-scheduler-names must be in --allowed-scheduler-names too")
    } else if config.api_certificate.is_some() != config.api_key.is_some() {
        Some("--api-tls-cert-file and --api-tls-key-file go together: give both")
    } else if config.retention.decisions < config.retention.detail {
        Some("--retain-decisions must be at least as long as --retain-detail")
    } else if election.enabled && election.renew_deadline >= election.lease_duration {
        Some("--leader-elect-renew-deadline must be shorter than --leader-elect-lease-duration")
    } else if election.enabled && election.retry_period >= election.renew_deadline {
        Some("--leader-elect-retry-period must be shorter than --leader-elect-renew-deadline")
    } else {
        None
    }
}

impl Config {
    /// Cluster Autoscaler's releases go with those of Kubernetes, and before 1.34 it neither sets nor lifts cordons
    /// unless told to. Doing as it does lets either take over from the other in the middle of a drain.
    pub fn on_kubernetes(mut self, version: &str) -> Self {
        let minor = version.strip_prefix("v1.").and_then(|rest| rest.split('.').next()?.parse::<u32>().ok());
        self.policy.drain.cordon &= self.chose_cordon || minor.is_none_or(|minor| minor >= 34);
        self
    }
}

impl Default for Config {
    fn default() -> Self {
        Self {
            policy: Policy::default(),
            help: false,
            notes: Vec::new(),
            provider: None,
            cloud_config: None,
            cloud: CloudSettings::default(),
            cluster: ClusterSettings {
                kubeconfig: None,
                server: String::new(),
                namespace: "kube-system".into(),
                user_agent: "tidelog".into(),
                qps: 100.0,
                burst: 200,
                write_status: true,
                status_config_map: "cluster-autoscaler-status".into(),
                repeat_events: false,
                read_only: false,
            },
            election: ElectionSettings {
                enabled: true,
                lease: "cluster-autoscaler".into(),
                lease_duration: Span::seconds(15),
                renew_deadline: Span::seconds(10),
                retry_period: Span::seconds(2),
            },
            store: DEFAULT_STORE.into(),
            retention: Retention { detail: Span::hours(14 * 24), decisions: Span::hours(400 * 24), max_bytes: 5 << 30 },
            policy_file: None,
            expander_url: String::new(),
            expander_authority: None,
            address: "0.0.0.0:8085".into(),
            api_address: None,
            api_certificate: None,
            api_key: None,
            status_as_text: false,
            chose_cordon: false,
            verbosity: 0,
            json_logs: false,
            per_group_metrics: false,
            max_inactivity: Span::minutes(10),
            max_failing_time: Span::minutes(15),
            max_startup_time: Span::minutes(20),
        }
    }
}

//! The providers, and the flags that only some of them read.

use std::{fmt, path::PathBuf, str::FromStr};

use super::syntax::CommandLine;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Provider {
    Aws,
    Azure,
    ClusterApi,
    Exoscale,
    ExternalGrpc,
    Gce,
    Nks,
    Oci,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CloudSettings {
    pub nodes: Vec<String>,
    pub discovery: Vec<String>,
    pub cluster_name: String,
    pub regional: bool,
    pub config_is_authoritative: bool,
    pub prices: Option<PathBuf>,
    pub qps: f64,
}

const NAMES: [(&str, Provider); 8] = [
    ("aws", Provider::Aws),
    ("azure", Provider::Azure),
    ("clusterapi", Provider::ClusterApi),
    ("exoscale", Provider::Exoscale),
    ("externalgrpc", Provider::ExternalGrpc),
    ("gce", Provider::Gce),
    ("nks", Provider::Nks),
    ("oci", Provider::Oci),
];

/// Oracle's manuals have used these too.
const OLDER_NAMES: [(&str, Provider); 2] = [("oci-oke", Provider::Oci), ("oke", Provider::Oci)];

/// Each flag that not every provider reads, with those that do.
const READERS: [(&str, &[Provider]); 7] = {
    use Provider::*;
    [
        ("cloud-config", &[Aws, Azure, ClusterApi, ExternalGrpc, Gce, Oci]),
        ("nodes", &[Aws, Azure, Exoscale, Gce, Nks, Oci]),
        ("node-group-auto-discovery", &[Aws, Azure, ClusterApi, Gce, Oci]),
        ("cluster-name", &[Nks]),
        ("regional", &[Gce]),
        ("clusterapi-cloud-config-authoritative", &[ClusterApi]),
        ("cloud-client-qps", &[Aws, Azure, ClusterApi, Exoscale, Gce, Nks, Oci]),
    ]
};

impl Provider {
    /// A line for each flag that was given, and that this provider does not read.
    pub(super) fn notes(self, line: &CommandLine) -> impl Iterator<Item = String> {
        let unread = READERS.iter().filter(move |(flag, readers)| line.has(flag) && !readers.contains(&self));
        unread.map(move |(flag, _)| format!("--{flag} has no effect: the {self} provider does not read it"))
    }
}

impl FromStr for Provider {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let known = NAMES.iter().chain(&OLDER_NAMES).find(|(name, _)| *name == text);
        known
            .map(|(_, provider)| *provider)
            .ok_or_else(|| format!("not supported; the providers are {}", NAMES.map(|(name, _)| name).join(", ")))
    }
}

impl fmt::Display for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(NAMES.iter().find(|(_, provider)| provider == self).expect("every provider has a name").0)
    }
}

impl Default for CloudSettings {
    fn default() -> Self {
        Self {
            nodes: Vec::new(),
            discovery: Vec::new(),
            cluster_name: String::new(),
            regional: false,
            config_is_authoritative: false,
            prices: None,
            qps: 20.0,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::parse;

    #[test]
    fn a_flag_that_the_provider_does_not_read_is_noted_once() {
        let notes = |provider| parse([provider, "--nodes=1:2:a", "--nodes=anything"]).unwrap().notes;
        let note = "--nodes has no effect: the externalgrpc provider does not read it";
        assert_eq!(notes("--cloud-provider=externalgrpc"), [note]);
        assert_eq!(notes("--cloud-provider=azure"), [""; 0]);
    }

    #[test]
    fn oracle_has_three_names() {
        assert_eq!(["oci", "oci-oke", "oke"].map(|name| name.parse()), [const { Ok(Provider::Oci) }; 3]);
    }
}

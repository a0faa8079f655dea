//! Regions, their short keys, and the domains of their realms.

use serde::Deserialize;

use crate::cloud::setup::{Checked, Setup, host_part};

const KEYS: &str = "\
    aga=us-saltlake-2 ams=eu-amsterdam-1 arn=eu-stockholm-1 auh=me-abudhabi-1 bog=sa-bogota-1 bom=ap-mumbai-1 \
    brs=uk-gov-cardiff-1 cdg=eu-paris-1 cwl=uk-cardiff-1 dxb=me-dubai-1 fra=eu-frankfurt-1 gru=sa-saopaulo-1 \
    hsg=ap-batam-1 hyd=ap-hyderabad-1 iad=us-ashburn-1 icn=ap-seoul-1 jbp=ap-kulai-2 jed=me-jeddah-1 \
    jnb=af-johannesburg-1 kix=ap-osaka-1 kxt=af-nairobi-1 lej=af-casablanca-1 lfi=us-langley-1 lhr=uk-london-1 \
    lin=eu-milan-1 ltn=uk-gov-london-1 luf=us-luke-1 mad=eu-madrid-1 mel=ap-melbourne-1 mrs=eu-marseille-1 \
    mty=mx-monterrey-1 mtz=il-jerusalem-1 nrq=eu-turin-1 nrt=ap-tokyo-1 onm=ap-delhi-1 ord=us-chicago-1 \
    orf=eu-madrid-3 phx=us-phoenix-1 pia=us-gov-chicago-1 qro=mx-queretaro-1 ric=us-gov-ashburn-1 ruh=me-riyadh-1 \
    scl=sa-santiago-1 sin=ap-singapore-1 sjc=us-sanjose-1 str=eu-frankfurt-2 syd=ap-sydney-1 tus=us-gov-phoenix-1 \
    vap=sa-valparaiso-1 vcp=sa-vinhedo-1 vll=eu-madrid-2 xsp=ap-singapore-2 yny=ap-chuncheon-1 yul=ca-montreal-1 \
    yyz=ca-toronto-1 zrh=eu-zurich-1";

/// By the start of a region's name. Dedicated realms are named by the environment.
const DOMAINS: [(&str, &str); 6] = [
    ("us-gov-", "oraclegovcloud.com"),
    ("us-langley-", "oraclegovcloud.com"),
    ("us-luke-", "oraclegovcloud.com"),
    ("uk-gov-", "oraclegovcloud.uk"),
    ("eu-frankfurt-2", "oraclecloud.eu"),
    ("eu-madrid-2", "oraclecloud.eu"),
];

/// As the metadata service and `OCI_REGION_METADATA` give it.
#[derive(Debug, Deserialize)]
pub struct Region {
    #[serde(rename = "regionIdentifier")]
    name: String,
    #[serde(rename = "realmDomainComponent")]
    domain: String,
    #[serde(rename = "regionKey", default)]
    key: String,
}

impl Region {
    pub fn named(setup: &Setup, name: &str) -> Checked<Self> {
        let given = host_part("the region", name.to_lowercase())?;
        if let Some(text) = setup.variable("OCI_REGION_METADATA") {
            let advice = "OCI_REGION_METADATA must be JSON with regionIdentifier and realmDomainComponent";
            let region: Self = serde_json::from_str(&text).map_err(|_| advice)?;
            if [&region.name, &region.key].iter().any(|known| known.eq_ignore_ascii_case(&given)) {
                return Ok(region);
            }
        }
        let name = KEYS.split(' ').find_map(|pair| pair.strip_prefix(&*given)?.strip_prefix('=')).unwrap_or(&given);
        if !name.contains('-') {
            return Err(format!("the region {name} is not known: give its whole name, such as eu-frankfurt-1"));
        }
        let domain = DOMAINS.iter().find(|(start, _)| name.starts_with(start)).map(|(_, domain)| (*domain).into());
        let domain = domain.or(setup.variable("OCI_DEFAULT_REALM")).unwrap_or("oraclecloud.com".into());
        Ok(Self { name: name.into(), domain, key: String::new() })
    }

    pub fn origin(&self, service: &str) -> String {
        let infix = if service == "containerengine" { ".oci" } else { "" };
        format!("https://{service}.{}{infix}.{}", self.name, self.domain)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Config;

    #[test]
    fn a_region_is_found_by_key_or_name_in_its_realm() {
        let config = Config::default();
        let own = r#"{"regionKey": "ZZZ", "regionIdentifier": "xx-own-1", "realmDomainComponent": "example.org"}"#;
        let setup = Setup::new(&config, [("OCI_REGION_METADATA".into(), own.into())].into());
        let origin = |name, service| Region::named(&setup, name).map(|region| region.origin(service));
        assert_eq!(
            origin("PHX", "containerengine").unwrap(),
            "https://containerengine.us-phoenix-1.oci.oraclecloud.com"
        );
        assert_eq!(origin("uk-gov-london-1", "iaas").unwrap(), "https://iaas.uk-gov-london-1.oraclegovcloud.uk");
        assert_eq!(origin("zzz", "auth").unwrap(), "https://auth.xx-own-1.example.org");
        assert!(origin("qqq", "iaas").is_err() && origin("a-1.example.org/", "iaas").is_err());
    }
}

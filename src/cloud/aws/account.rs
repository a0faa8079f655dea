//! The region, the shared profiles, and where each service is.

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use http::Method;
use ini::Ini;
use reqwest::Url;

use super::{
    SIGNS,
    credentials::{Credentials, Metadata},
    hosts::{Variant, host},
    signature::SigV4,
};
use crate::{
    cloud::{
        rest::{Client, Request, Transport},
        setup::{Checked, Setup, host_part, read_file, read_ini, section, url},
    },
    config::switch,
};

pub type Profile = BTreeMap<String, String>;

pub struct Account<'a> {
    pub setup: &'a Setup<'a>,
    pub region: String,
    variant: Variant,
    profiles: Profiles,
    /// `--cloud-config`.
    overrides: Ini,
    transport: Transport,
}

struct Profiles {
    config: Ini,
    credentials: Ini,
}

/// One service.
pub struct Endpoint {
    pub client: Client,
    pub url: Url,
    version: &'static str,
}

impl Endpoint {
    pub fn query(&self, action: &'static str, fields: &[(&str, &str)]) -> Request {
        self.filled(Request::read(action, Method::POST, self.url.clone()), fields)
    }

    pub fn command(&self, action: &'static str, fields: &[(&str, &str)]) -> Request {
        self.filled(Request::write(action, Method::POST, self.url.clone()), fields)
    }

    fn filled(&self, request: Request, fields: &[(&str, &str)]) -> Request {
        let head = [("Action", request.name), ("Version", self.version)];
        request.form(&head).form(fields)
    }
}

impl Profiles {
    fn read(setup: &Setup) -> Checked<Self> {
        let file = |variable, usual| {
            let path = setup.variable(variable).map_or(setup.in_home(usual), PathBuf::from);
            if path.exists() { read_ini(&format!("~/{usual} or {variable}"), &path) } else { Ok(Ini::new()) }
        };
        let credentials = file("AWS_SHARED_CREDENTIALS_FILE", ".aws/credentials")?;
        Ok(Self { config: file("AWS_CONFIG_FILE", ".aws/config")?, credentials })
    }

    fn get(&self, name: &str) -> Profile {
        let in_config = [name.into(), format!("profile {name}")].map(|title: String| section(&self.config, &title));
        in_config.into_iter().flatten().chain(section(&self.credentials, name)).collect()
    }
}

impl<'a> Account<'a> {
    pub async fn open(setup: &'a Setup<'a>) -> Checked<Self> {
        let transport = match setup.variable("AWS_CA_BUNDLE") {
            Some(path) => Transport::trusting("AWS_CA_BUNDLE", &read_file("AWS_CA_BUNDLE", path.as_ref())?)?,
            None => Transport::public()?,
        };
        let (profiles, overrides) = (Profiles::read(setup)?, setup.config_ini()?);
        let mut profile = profiles.get(&setup.variable("AWS_PROFILE").unwrap_or("default".into()));
        let mut is_on = |variable: &str, key: &str| {
            let value = setup.variable(variable).or(profile.remove(key));
            value.map_or(Ok(false), |value| switch(&value)).map_err(|cause| format!("{variable} or `{key}`: {cause}"))
        };
        let variant = Variant {
            fips: is_on("AWS_USE_FIPS_ENDPOINT", "use_fips_endpoint")?,
            dual_stack: is_on("AWS_USE_DUALSTACK_ENDPOINT", "use_dualstack_endpoint")?,
        };
        let region = match setup.first_of(&["AWS_REGION", "AWS_DEFAULT_REGION"]).or(profile.remove("region")) {
            Some(region) => region,
            None => {
                let metadata = Metadata::open(setup)?.ok_or("set AWS_REGION")?;
                let region = metadata.get(&["placement", "region"]).await;
                region.map_err(|fault| format!("set AWS_REGION, which the machine does not tell: {fault}"))?.text()
            }
        };
        Ok(Self { setup, region: host_part("AWS_REGION", region)?, variant, profiles, overrides, transport })
    }

    pub fn profile(&self, name: &str) -> Profile {
        self.profiles.get(name)
    }

    /// Without credentials, its calls are not signed.
    pub fn endpoint(&self, service: &'static str, credentials: Option<&Arc<Credentials>>) -> Checked<Endpoint> {
        let (variable, version) = match service {
            "autoscaling" => ("AWS_ENDPOINT_URL_AUTO_SCALING", "2011-01-01"),
            "ec2" => ("AWS_ENDPOINT_URL_EC2", "2016-11-15"),
            "sts" => ("AWS_ENDPOINT_URL_STS", "2011-06-15"),
            _ => ("AWS_ENDPOINT_URL_EKS", ""),
        };
        let titles = self.overrides.sections().flatten().filter(|it| it.to_lowercase().starts_with("serviceoverride"));
        let is_ours = |keys: &Profile| {
            keys.get("service").is_some_and(|it| it == service) && keys.get("region") == Some(&self.region)
        };
        let mut given = titles.map(|title| section(&self.overrides, title)).find(is_ours).unwrap_or_default();
        let text = given.remove("url").or(self.setup.first_of(&[variable, "AWS_ENDPOINT_URL"]));
        let url = url(variable, &text.unwrap_or(format!("https://{}", host(service, &self.region, self.variant))))?;
        let mut client = Client::new(self.transport.clone(), &SIGNS, self.setup.config.cloud.qps);
        if let Some(credentials) = credentials.cloned() {
            let region = given.remove("signingregion").unwrap_or(self.region.clone());
            client = client.signed_by(Arc::new(SigV4 { credentials, region, service }));
        }
        Ok(Endpoint { client, url, version })
    }
}

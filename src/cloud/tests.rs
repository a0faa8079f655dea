//! Setting providers up. None of these gets as far as a call.

use super::*;
use crate::config;

/// Each word is a flag or a variable. `FILE` stands for the path of a file that holds `text`.
async fn opened(words: &str, text: &str) -> Result<Vec<String>, String> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("file");
    std::fs::write(&path, text).unwrap();
    let words = format!("HOME={} {words}", folder.path().display()).replace("=FILE", &format!("={}", path.display()));
    let (flags, variables): (Vec<_>, Vec<_>) = words.split_whitespace().partition(|word| word.starts_with("--"));
    let variables =
        variables.iter().filter_map(|it| it.split_once('=')).map(|(name, value)| (name.into(), value.into()));
    let config = config::parse(flags).unwrap();
    open_with(Setup::new(&config, variables.collect())).await.map(|opened| opened.notes).map_err(|it| it.to_string())
}

const EXOSCALE: &str = "--cloud-provider=exoscale EXOSCALE_API_KEY=k EXOSCALE_API_SECRET=swordfish EXOSCALE_ZONE=z \
                        EXOSCALE_API_ENDPOINT=http://127.0.0.1:1";
const AZURE: &str = "--cloud-provider=azure --nodes=0:1:a ARM_SUBSCRIPTION_ID=s ARM_RESOURCE_GROUP=g ARM_TENANT_ID=t \
                     ARM_CLIENT_ID=c HOSTED_RESOURCE_PROXY_URL=http://127.0.0.1:1";
const AWS: &str = "--cloud-provider=aws --nodes=0:1:a AWS_REGION=r AWS_EC2_METADATA_DISABLED=true";
const OCI: &str = "--cloud-provider=oci --nodes=0:1:ocid1.nodepool.oc1.phx.a";

#[tokio::test]
async fn a_mistake_is_named_and_no_secret_is() {
    for (base, more, text, cause) in [
        ("", "", "", "give --cloud-provider"),
        ("--cloud-provider=exoscale", "", "", "set EXOSCALE_API_KEY"),
        (EXOSCALE, "EXOSCALE_ZONE=a.example.org/", "", "EXOSCALE_ZONE must be made of"),
        (EXOSCALE, "EXOSCALE_API_ENDPOINT=https://a:swordfish@host", "", "EXOSCALE_API_ENDPOINT must be a URL"),
        (EXOSCALE, "--nodes=3:1:a", "", "--nodes=3:1:a: the minimum is above"),
        (EXOSCALE, "--nodes=1:3", "", "expected MIN:MAX:NAME"),
        (EXOSCALE, "--nodes=1:3:..", "", "expected MIN:MAX:NAME"),
        (EXOSCALE, "--nodes=1:3:a --nodes=0:2:a", "", "names a twice"),
        (EXOSCALE, "--expander=price", "", "needs --prices-file"),
        (EXOSCALE, "--expander=price --prices-file=FILE", "groups: {a: 1}", "needs `pods`"),
        (EXOSCALE, "--prices-file=FILE", "groups: {a: -1}", "expected a price"),
        (EXOSCALE, "--prices-file=FILE", "a: 1", "unknown field"),
        ("--cloud-provider=oci", "", "", "no group is named"),
        (OCI, "", "", "no `tenancy`"),
        (OCI, "--nodes=0:1:ocid1.instance.oc1.phx.a", "", "not the OCID of"),
        (OCI, "--node-group-auto-discovery=compartmentId:c,nodepoolTags:a=b,min:0,max:1", "", "`clusterId` is missing"),
        (OCI, "OCI_USE_INSTANCE_PRINCIPAL=yes", "", "expected true or false"),
        (OCI, "OCI_CONFIG_FILE=FILE", "[DEFAULT\npass_phrase=swordfish", "not an INI file"),
        (AZURE, "", "", "set ARM_CLIENT_SECRET"),
        (AZURE, "--cloud-config=FILE", r#"{"aadClientSecret": "swordfish""#, "not a JSON object"),
        (AZURE, "--cloud-config=FILE", r#"{"VMTYPE": "standard"}"#, "availability sets"),
        (AZURE, "ARM_CLOUD=AzureStackCloud", "", "must be one of"),
        (AZURE, "ARM_CLIENT_CERT_PATH=FILE", "swordfish", "PEM or PKCS#12"),
        (AZURE, "ARM_USE_MANAGED_IDENTITY_EXTENSION=true ARM_USE_WORKLOAD_IDENTITY_EXTENSION=1", "", "choose one"),
        (AZURE, "--nodes=0:1:Deallocate:A", "", "twice"),
        ("--cloud-provider=nks", "NKS_ACCESS_TOKEN=swordfish", "", "Classic clusters, whose API is retired"),
        ("--cloud-provider=nks", "NCLOUD_ACCESS_KEY=a NCLOUD_SECRET_KEY=swordfish", "", "--cluster-name"),
        (AWS, "", "", "there are no credentials"),
        (AWS, "AWS_PROFILE=typo", "", "names no profile"),
        (AWS, "AWS_CONFIG_FILE=FILE", "[default]\nsso_session = swordfish", "needs a person"),
        (AWS, "AWS_CONFIG_FILE=FILE", "[default]\nrole_arn=r\ncredential_source=Environment", "leads to keys"),
        (AWS, "AWS_USE_FIPS_ENDPOINT=yes", "", "expected true or false"),
        (
            AWS,
            "AWS_CONFIG_FILE=FILE",
            "[default]\nrole_arn=r\nsource_profile=b\n[profile b]\nrole_arn=r\nsource_profile=default",
            "leads to keys",
        ),
        (AWS, "--node-group-auto-discovery=asg:name=a", "", "expected asg:tag="),
        ("--cloud-provider=gce", "--nodes=0:1:pool", "", "instanceGroups/NAME"),
        ("--cloud-provider=gce", "--node-group-auto-discovery=mig:namePrefix=a", "", "`max` is missing"),
        ("--cloud-provider=clusterapi", "--node-group-auto-discovery=clusterapi:a", "", "expected KEY=VALUE"),
    ] {
        let error = opened(&format!("{base} {more}"), text).await.unwrap_err();
        assert!(error.contains(cause) && !error.contains("swordfish"), "{base} {more}: {error}");
    }
}

#[tokio::test]
async fn a_setting_that_has_no_effect_is_noted() {
    let words = format!("{AZURE} --cloud-config=FILE AZURE_VMSS_CACHE_TTL=60 ENABLE_BACKOFF=");
    let notes = opened(&words, r#"{"aadClientSecret": "s", "cloudProviderRateLimit": true}"#).await.unwrap();
    let settings: Vec<_> = notes.iter().filter_map(|note| Some(note.split_once(" has no effect: ")?.0)).collect();
    assert_eq!(settings, ["AZURE_VMSS_CACHE_TTL", "cloudProviderRateLimit"]);
}

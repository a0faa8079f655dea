//! The name of each service's host, by the rules that AWS publishes with its SDKs.

/// How a region's name begins, with the domains of its partition: the usual one, and the one that has IPv6 too.
const PARTITIONS: [(&str, &str, &str); 6] = [
    ("cn-", "amazonaws.com.cn", "api.amazonwebservices.com.cn"),
    ("eusc-", "amazonaws.eu", "api.amazonwebservices.eu"),
    ("us-iso-", "c2s.ic.gov", "api.aws.ic.gov"),
    ("us-isob-", "sc2s.sgov.gov", "api.aws.scloud"),
    ("eu-isoe-", "cloud.adc-e.uk", "api.cloud-aws.adc-e.uk"),
    ("us-isof-", "csp.hci.ic.gov", "api.aws.hci.ic.gov"),
];

#[derive(Clone, Copy)]
pub struct Variant {
    pub fips: bool,
    pub dual_stack: bool,
}

pub fn host(service: &str, region: &str, Variant { fips, dual_stack }: Variant) -> String {
    let partition = PARTITIONS.into_iter().find(|(start, ..)| region.starts_with(start));
    let (_, usual, dual) = partition.unwrap_or(("", "amazonaws.com", "api.aws"));
    let name = match (fips, dual_stack) {
        (false, _) => service.into(),
        (true, false) if region.starts_with("us-gov-") => service.into(),
        (true, false) if service == "eks" && partition.is_none() => "fips.eks".into(),
        (true, _) => format!("{service}-fips"),
    };
    format!("{name}.{region}.{}", if dual_stack { dual } else { usual })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each answer is what botocore's endpoint rules give.
    #[test]
    fn hosts_are_those_of_the_sdks() {
        for (service, region, fips, dual_stack, expected) in [
            ("ec2", "us-east-1", false, false, "ec2.us-east-1.amazonaws.com"),
            ("sts", "us-east-1", false, true, "sts.us-east-1.api.aws"),
            ("autoscaling", "us-east-1", true, false, "autoscaling-fips.us-east-1.amazonaws.com"),
            ("eks", "us-east-1", true, false, "fips.eks.us-east-1.amazonaws.com"),
            ("eks", "us-east-1", true, true, "eks-fips.us-east-1.api.aws"),
            ("eks", "us-gov-west-1", true, false, "eks.us-gov-west-1.amazonaws.com"),
            ("ec2", "us-gov-west-1", true, true, "ec2-fips.us-gov-west-1.api.aws"),
            ("eks", "cn-north-1", true, false, "eks-fips.cn-north-1.amazonaws.com.cn"),
            ("ec2", "eusc-de-east-1", false, false, "ec2.eusc-de-east-1.amazonaws.eu"),
            ("sts", "us-isob-east-1", false, true, "sts.us-isob-east-1.api.aws.scloud"),
        ] {
            assert_eq!(host(service, region, Variant { fips, dual_stack }), expected);
        }
    }
}

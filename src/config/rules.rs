//! The values of `--headroom` and `--consolidation-budget`: an amount, and after a colon the groups that it is for.

use std::sync::LazyLock;

use regex::Regex;

use crate::{manifest, model::*, report::WEEKDAYS};

/// Above any real use, and low enough that no sum overflows.
const MOST: u32 = 100_000;

static BUDGET: LazyLock<Regex> = LazyLock::new(|| {
    let (days, hours) = (r"(?<first>[A-Za-z]+)(?:-(?<last>[A-Za-z]+))?", r"(?<from>\d\d?:\d\d)-(?<to>\d\d?:\d\d)");
    let whole = format!(r"^(?<nodes>[^@:]+)(?<at>@(?:{days})?/?(?:{hours})?)?(?::(?<groups>.+))?$");
    Regex::new(&whole).expect("it is well formed")
});

static HOURS: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^\d\d?:\d\d-\d").expect("it is well formed"));

pub fn headroom(text: &str) -> Result<Headroom, String> {
    let (amount, groups) = text.split_once(':').map_or((text, None), |(amount, groups)| (amount, Some(groups)));
    let unreadable = || "expected nodes, a percentage or pods, such as 1, 10% or 3xcpu=2+memory=4Gi".to_string();
    let room = match (amount.split_once('x'), portion(amount)) {
        (_, Some(Portion::Count(nodes))) => Spare::Nodes(nodes),
        (_, Some(Portion::Percent(percent))) => Spare::Percent(percent),
        (Some((pods, requests)), None) => {
            let Some(Portion::Count(pods)) = portion(pods) else { return Err(unreadable()) };
            let requests: Option<Vec<_>> = requests.split('+').map(|request| request.split_once('=')).collect();
            let requests = requests.ok_or_else(unreadable)?;
            let is_known = |name: &str| [CPU, MEMORY, "ephemeral-storage"].contains(&name) || name.contains(['/', '-']);
            if let Some((name, _)) = requests.iter().find(|(name, _)| !is_known(name)) {
                return Err(format!("{name:?} is not a resource, such as cpu, memory or nvidia.com/gpu"));
            }
            let mut requests = manifest::resources(requests).map_err(|error| error.to_string())?;
            requests.pods = 1;
            Spare::Pods(pods, requests)
        }
        (None, None) => return Err(unreadable()),
    };
    Ok(Headroom { room, groups: pattern(groups)? })
}

pub fn budget(text: &str) -> Result<ConsolidationBudget, String> {
    let unreadable =
        || "expected nodes or a percentage, and perhaps hours, such as 10% or 0@mon-fri/08:00-18:00".to_string();
    let parts = BUDGET.captures(text).ok_or_else(unreadable)?;
    let part = |name: &str| parts.name(name).map(|it| it.as_str());
    let nodes = portion(&parts["nodes"]).filter(|it| !matches!(it, Portion::Percent(101..))).ok_or_else(unreadable)?;
    let hours = match (part("at"), part("first"), part("from")) {
        (None, ..) => None,
        (_, None, None) => return Err(unreadable()),
        _ => Some(WeeklyHours {
            first_day: part("first").map_or(Ok(0), weekday)?,
            last_day: part("last").or(part("first")).map_or(Ok(6), weekday)?,
            from: part("from").map_or(Ok(Span::ZERO), time_of_day)?,
            to: part("to").map_or(Ok(Span::ZERO), time_of_day)?,
        }),
    };
    Ok(ConsolidationBudget { nodes, hours, groups: pattern(part("groups"))? })
}

fn portion(text: &str) -> Option<Portion> {
    let number = |text: &str| text.parse().ok().filter(|number| *number <= MOST);
    text.strip_suffix('%').map_or_else(|| number(text).map(Portion::Count), |it| number(it).map(Portion::Percent))
}

fn pattern(groups: Option<&str>) -> Result<Str, String> {
    match groups {
        Some("") => Err("name the groups after the colon, or leave it out".into()),
        Some(text) if HOURS.is_match(text) => Err("hours follow `@`, or the days and a `/`".into()),
        Some(text) if Regex::new(text).is_err() => Err(format!("{text:?} is not a regular expression for groups")),
        _ => Ok(groups.unwrap_or_default().into()),
    }
}

fn weekday(text: &str) -> Result<u8, String> {
    let found = (0..).zip(WEEKDAYS).find(|(_, name)| text.eq_ignore_ascii_case(name));
    found.map(|(day, _)| day).ok_or_else(|| format!("{text:?} is not one of {}", WEEKDAYS.join(", ")))
}

fn time_of_day(text: &str) -> Result<Span, String> {
    let parts = text.split_once(':').and_then(|(hour, minute)| hour.parse().ok().zip(minute.parse().ok()));
    match parts {
        Some((24, 0)) => Ok(Span::ZERO),
        Some((hour @ 0..24, minute @ 0..60)) => Ok(Span::minutes(hour * 60 + minute)),
        _ => Err(format!("{text} is not a time of day")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_is_shown_as_it_is_typed() {
        for text in ["1", "15%:pool-.*", "3xcpu=500m+memory=4Gi", "2xcpu=1+nvidia.com/gpu=1:arn:aws:x|y"] {
            assert_eq!(headroom(text).unwrap().to_string(), text);
        }
        for text in ["10%", "0@mon-fri/08:00-18:30", "2@sat:a:b", "1@22:00-06:00:pool", "0@fri-mon"] {
            assert_eq!(budget(text).unwrap().to_string(), text);
        }
    }

    #[test]
    fn a_mistake_is_named() {
        for (text, cause) in
            [("-1", "expected"), ("2xcores=1", "cores"), ("1:", "colon"), ("1:(", "regular"), ("2x", "expected")]
        {
            assert!(headroom(text).unwrap_err().contains(cause), "{text}");
        }
        for (text, cause) in [
            ("1@", "expected"),
            ("200%", "expected"),
            ("1@monday", "monday"),
            ("0@mon:08:00-18:00", "hours follow"),
            ("0@8:00-25:00", "25:00"),
        ] {
            assert!(budget(text).unwrap_err().contains(cause), "{text}");
        }
    }
}

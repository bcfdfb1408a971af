//! A time in which no release begins. Doc comments on [`Freeze`] are what `kubectl explain` prints.

use std::sync::LazyLock;

use chrono::{DateTime, SubsecRound};
use chrono_tz::Tz;
use croner::Cron;
use croner::parser::{CronParser, FixedTimeRule};
use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Span, Time, after};
use crate::text;

pub const MAX_FREEZES: usize = 20;
pub const FREEZE_HAS_ONE_FORM: &str = "needs either schedule and duration, or until; timeZone goes with the first, and from with the second";
pub const FREEZE_HAS_LENGTH: &str = "a freeze has to end later than it begins";
pub const SCHEDULE_IS_CRON: &str =
    "expected minute, hour, day of the month, month and day of the week, such as 0 16 * * FRI";
pub const RANGE_GOES_UPWARDS: &str =
    "a range has to go upwards, so write FRI-MON as FRI,SAT,SUN,MON";
pub const DAY_EXISTS: &str = "its schedule names a day that does not exist";
pub const ZONE_IS_KNOWN: &str = "expected the name of a time zone, such as Europe/Berlin";

/// The five fields that a CronJob takes. The API server is given the same expression.
#[expect(clippy::expect_used, reason = "the pattern is a constant")]
pub static SCHEDULE: LazyLock<Regex> = LazyLock::new(|| {
    let fields = [
        "[0-5]?[0-9]",
        "[01]?[0-9]|2[0-3]",
        "0?[1-9]|[12][0-9]|3[01]",
        "0?[1-9]|1[0-2]|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec",
        "[0-7]|sun|mon|tue|wed|thu|fri|sat",
    ];
    let list_of = |value| {
        let item = format!("([*]|({value})(-({value}))?)(/[1-9][0-9]?)?");
        format!("{item}(,{item})*")
    };
    let pattern = format!("(?i)^ *{} *$", fields.map(list_of).join(" +"));
    Regex::new(&pattern).expect("the pattern is a constant")
});

/// A time in which no release begins. It recurs by a schedule, or lasts until a given time.
// The fields stay text here, so that a wrong one does not make the rest of the policy unreadable.
#[derive(Clone, Debug, Default, PartialEq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Freeze {
    /// When it begins, as in a CronJob, such as "0 16 * * FRI".
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 100))]
    pub schedule: Option<String>,
    /// How long it lasts each time, such as 64h.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duration: Option<Span>,
    /// The schedule's time zone, such as Europe/Berlin. Defaults to UTC.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 64))]
    pub time_zone: Option<String>,
    /// When a freeze with no schedule begins, such as "2027-11-25T00:00:00Z". Defaults to at once.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 64), extend("format" = "date-time"))]
    pub from: Option<String>,
    /// When a freeze with no schedule ends.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 64), extend("format" = "date-time"))]
    pub until: Option<String>,
    /// It is shown to whoever waits for a release.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 200))]
    pub reason: Option<String>,
}

/// The times of a [`Freeze`].
pub enum Window {
    Recurring {
        schedule: Box<Cron>,
        duration: Span,
        zone: Tz,
    },
    Once {
        from: Option<Time>,
        until: Time,
    },
}

impl Freeze {
    pub fn window(&self) -> Result<Window, String> {
        match (&self.schedule, self.duration, &self.until) {
            (Some(_), Some(Span(0)), None) => Err(FREEZE_HAS_LENGTH.to_owned()),
            (Some(schedule), Some(duration), None) if self.from.is_none() => {
                Ok(Window::Recurring {
                    schedule: Box::new(parse_schedule(schedule)?),
                    duration,
                    zone: self.time_zone.as_deref().map_or(Ok(Tz::UTC), parse_zone)?,
                })
            }
            (None, None, Some(until)) if self.time_zone.is_none() => {
                let from = self.from.as_deref().map(parse_time).transpose()?;
                let until = parse_time(until)?;
                if from >= Some(until) {
                    return Err(FREEZE_HAS_LENGTH.to_owned());
                }
                Ok(Window::Once { from, until })
            }
            _ => Err(format!("it {FREEZE_HAS_ONE_FORM}")),
        }
    }

    /// Says what is wrong with it. A search for a day that never comes is slow, so this is for the
    /// one time that a policy is read.
    pub fn check(&self) -> Result<(), String> {
        match self.window()? {
            Window::Recurring { schedule, .. }
                if (schedule.find_previous_occurrence(&Time::UNIX_EPOCH, true)).is_err() =>
            {
                Err(DAY_EXISTS.to_owned())
            }
            _ => Ok(()),
        }
    }
}

impl Window {
    /// When it ends, in its own time zone, if `time` is in it.
    pub fn end_if_at(&self, time: Time) -> Option<DateTime<Tz>> {
        let (end, zone) = match self {
            Window::Once { from, until } => {
                (Some(*until).filter(|_| *from <= Some(time))?, Tz::UTC)
            }
            Window::Recurring {
                schedule,
                duration,
                zone,
            } => {
                let local = time.trunc_subsecs(0).with_timezone(zone);
                let began = schedule.find_previous_occurrence(&local, true).ok()?;
                (after(began.to_utc(), duration.delta()), *zone)
            }
        };
        (time < end).then(|| end.with_timezone(&zone))
    }
}

fn parse_schedule(schedule: &str) -> Result<Cron, String> {
    let wrong = |why: &str| format!("the schedule {:?} is wrong: {why}", text::quote(schedule));
    if !SCHEDULE.is_match(schedule) {
        return Err(wrong(SCHEDULE_IS_CRON));
    }
    // A freeze whose hour is skipped by daylight saving time begins right after the change.
    let parser = CronParser::builder()
        .sloppy_ranges(true)
        .fixed_time_rule(FixedTimeRule::NoWildcard)
        .build();
    // Nothing else gets past the pattern.
    parser
        .parse(schedule)
        .map_err(|_| wrong(RANGE_GOES_UPWARDS))
}

fn parse_zone(name: &str) -> Result<Tz, String> {
    name.parse().map_err(|_| {
        format!(
            "the timeZone {:?} is wrong: {ZONE_IS_KNOWN}",
            text::quote(name)
        )
    })
}

fn parse_time(time: &str) -> Result<Time, String> {
    let parsed = DateTime::parse_from_rfc3339(time).map(|it| it.to_utc());
    parsed.map_err(|_| {
        format!(
            "{:?} is no time such as 2027-11-25T00:00:00Z",
            text::quote(time)
        )
    })
}

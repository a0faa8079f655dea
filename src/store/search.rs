//! Finding events through the subject index, and decisions through their rows.

use std::ops::{Range, RangeInclusive};

use super::{
    Batch, Position, Subject, Trouble, View, batch, index,
    rows::{self, entry},
    sql, subject,
};
use crate::{
    event::{Event, Record, Run},
    model::{Intent, Time, Uid},
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    #[default]
    Newest,
    Oldest,
}

#[derive(Clone, Debug)]
pub struct Search<'a> {
    /// A match is about at least one subject of each list.
    pub subjects: Vec<Vec<Subject<'a>>>,
    /// Whether to include what checkpoints restate.
    pub restated: bool,
    pub times: Range<Time>,
    pub order: Order,
    /// Only what comes after this position, in that order.
    pub after: Option<Position>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub position: Position,
    pub record: Record,
}

pub struct Segment {
    pub positions: RangeInclusive<Position>,
    /// Its last moment may also be the next one's first.
    pub times: Range<Time>,
}

impl Order {
    pub(super) fn sql(self) -> &'static str {
        match self {
            Self::Newest => "DESC",
            Self::Oldest => "ASC",
        }
    }

    /// What is left of `range` once `position` is passed.
    fn beyond(self, position: Position, range: RangeInclusive<Position>) -> RangeInclusive<Position> {
        let (start, end) = range.into_inner();
        match self {
            Self::Newest => start..=end.min(position.saturating_sub(1)),
            Self::Oldest => start.max(position.saturating_add(1))..=end,
        }
    }

    fn arrange<T>(self, mut oldest_first: Vec<T>) -> Vec<T> {
        if self == Self::Newest {
            oldest_first.reverse();
        }
        oldest_first
    }
}

impl Default for Search<'_> {
    fn default() -> Self {
        Self {
            subjects: Vec::new(),
            restated: false,
            times: Time(i64::MIN)..Time(i64::MAX),
            order: Order::default(),
            after: None,
        }
    }
}

impl Search<'_> {
    fn positions(&self, view: &View) -> RangeInclusive<Position> {
        let all = 1..=view.head.position;
        self.after.map_or(all.clone(), |after| self.order.beyond(after, all))
    }

    /// False if some list has only other kinds.
    fn admits_kind(&self, kind: &str) -> bool {
        let excludes = |subject: &Subject| matches!(subject, Subject::Kind(other) if *other != kind);
        !self.subjects.iter().any(|any| any.iter().all(excludes))
    }

    fn matches(&self, record: &Record) -> bool {
        self.times.contains(&record.time) && self.subjects.iter().all(|any| subject::names_any(&record.event, any))
    }
}

impl View {
    /// Hands `take` each matching event, for as long as it returns true.
    pub async fn events(&mut self, search: &Search<'_>, mut take: impl FnMut(Entry) -> bool) -> Result<(), Trouble> {
        // A segment at a time, so that a search that ends early or is narrow in time reads little of the index.
        let query = "SELECT position, time, (SELECT min(position) FROM checkpoint_ends AS ends \
                     WHERE ends.position > segments.position) FROM segments ORDER BY position";
        let mut segments: Vec<(Position, i64, Option<Position>)> = sql(query).all(&mut self.connection).await?;
        segments.insert(0, (1, i64::MIN, None));
        segments.push((Position::MAX, i64::MAX, None));
        let ((first, last), lapses) = (search.positions(self).into_inner(), self.lapses.clone());
        for [(opened, since, restated_until), (next, until, _)] in
            search.order.arrange(segments.array_windows().copied().collect())
        {
            // Segments that have expired have no row, so the one before them would seem to go on.
            let expired = lapses.iter().find(|lapse| lapse.has_expired && opened < *lapse.positions.start());
            let next = expired.map_or(next, |lapse| next.min(*lapse.positions.start()));
            let within = first.max(opened)..=last.min(next - 1);
            if within.is_empty() || until < search.times.start.0 || since >= search.times.end.0 {
                continue;
            }
            let mut excluded = index::ruled_out(&mut self.connection, search, &within).await?;
            excluded.extend(restated_until.filter(|_| !search.restated).map(|end| (opened + 1, end - 1)));
            let ranges = without(within, excluded);
            let wants_more = match lapses.iter().any(|lapse| lapse.positions.contains(&opened)) {
                true => self.rows_in(ranges, search, &mut take).await?,
                false => self.events_in(ranges, search, &mut take).await?,
            };
            if !wants_more {
                break;
            }
        }
        Ok(())
    }

    /// As `events_in`, where payloads were dropped.
    async fn rows_in(
        &mut self,
        ranges: Vec<RangeInclusive<Position>>,
        search: &Search<'_>,
        mut take: impl FnMut(Entry) -> bool,
    ) -> Result<bool, Trouble> {
        for mut range in search.order.arrange(ranges) {
            loop {
                self.check_deadline()?;
                let page = rows::page(&mut self.connection, range.clone(), search.order).await?;
                let Some(last) = page.last() else { break };
                range = search.order.beyond(last.position, range);
                if !page.into_iter().filter(|entry| search.matches(&entry.record)).all(&mut take) {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    /// False once `take` is.
    async fn events_in(
        &mut self,
        ranges: Vec<RangeInclusive<Position>>,
        search: &Search<'_>,
        mut take: impl FnMut(Entry) -> bool,
    ) -> Result<bool, Trouble> {
        for range in search.order.arrange(ranges) {
            let query = "SELECT coalesce(max(position), 1) FROM batches WHERE position <= $1";
            let first = sql(query).bind(*range.start()).number(&mut self.connection).await?;
            let mut starts = first..=*range.end();
            while let page @ [.., last] = &Batch::page(&mut self.connection, starts.clone(), search.order).await?[..] {
                starts = search.order.beyond(last.position, starts);
                for batch in page {
                    self.check_deadline()?;
                    if batch.last_time < search.times.start || batch.first_time >= search.times.end {
                        continue;
                    }
                    let mut found = Vec::new();
                    batch.each_record(
                        |kind| search.admits_kind(kind),
                        |position, record| {
                            if range.contains(&position) && search.matches(&record) {
                                found.push(Entry { position, record });
                            }
                        },
                    )?;
                    if !search.order.arrange(found).into_iter().all(&mut take) {
                        return Ok(false);
                    }
                }
            }
        }
        Ok(true)
    }

    /// Hands `take` each matching decision, for as long as it returns true. Of the subjects, only kinds,
    /// groups and nodes can match.
    pub async fn decisions(&mut self, search: &Search<'_>, mut take: impl FnMut(Entry) -> bool) -> Result<(), Trouble> {
        let mut positions = search.positions(self);
        loop {
            let mut query = sql("SELECT position, record FROM decisions WHERE position BETWEEN ");
            query.push_bind(*positions.start()).push(" AND ").push_bind(*positions.end());
            // As bounds on the position, so that the rows come in order without a sort. Log time never goes back.
            query.push(" AND position >= (SELECT position FROM decisions WHERE time >= ");
            query.push_bind(search.times.start.0).push(" ORDER BY time, position LIMIT 1)");
            query.push(" AND position <= (SELECT position FROM decisions WHERE time < ");
            query.push_bind(search.times.end.0).push(" ORDER BY time DESC, position DESC LIMIT 1)");
            for any in &search.subjects {
                query.push(" AND position IN (SELECT position FROM mentions WHERE FALSE");
                for (what, name) in any.iter().filter_map(|subject| subject.mention()) {
                    query.push(" OR (what = ").push_bind(what).push(" AND name = ").push_bind(name).push(")");
                }
                query.push(")");
            }
            query.push(format_args!(" ORDER BY position {} LIMIT {}", search.order.sql(), batch::PAGE));
            let page: Vec<(Position, Vec<u8>)> = query.all(&mut self.connection).await?;
            let Some((last, _)) = page.last() else { return Ok(()) };
            positions = search.order.beyond(*last, positions);
            for row in page {
                self.check_deadline()?;
                if !take(entry(row)?) {
                    return Ok(());
                }
            }
        }
    }

    /// Whether the log is one of shadow runs; `None` until a run has started.
    pub async fn is_shadow(&mut self) -> Result<Option<bool>, Trouble> {
        Ok(self.last_run().await?.map(|run| run.shadow))
    }

    pub(super) async fn last_run(&mut self) -> Result<Option<Box<Run>>, Trouble> {
        let search = Search { subjects: vec![vec![Subject::Kind("started")]], restated: true, ..Search::default() };
        let mut last = None;
        self.events(&search, |entry| last.replace(entry.record.event).is_some()).await?;
        Ok(if let Some(Event::Started(run)) = last { Some(run) } else { None })
    }

    /// Those that still have their observations, oldest first.
    pub async fn segments(&mut self) -> Result<Vec<Segment>, Trouble> {
        let lapses = self.lapses.clone();
        let query = "SELECT position, lead(position - 1, 1, $1) OVER later, time, lead(time + 1, 1, $2) OVER later \
                     FROM segments WHERE position <= $1 WINDOW later AS (ORDER BY position) ORDER BY position";
        let rows = sql(query).bind(self.head.position).bind(Time::NEVER.0).all(&mut self.connection);
        let segment = |(first, last, from, until): (Position, Position, i64, i64)| {
            // Segments that have expired have no row, so the one before them would seem to go on.
            let (last, until) = match lapses.iter().find(|lapse| first <= *lapse.positions.end()) {
                Some(lapse) if lapse.positions.contains(&first) => return None,
                Some(lapse) => (last.min(lapse.positions.start() - 1), until.min(lapse.since.0 + 1)),
                None => (last, until),
            };
            Some(Segment { positions: first..=last, times: Time(from)..Time(until) })
        };
        Ok(rows.await?.into_iter().filter_map(segment).collect())
    }

    /// Up to two decisions whose id starts with `prefix`, which is in lower case.
    pub async fn decisions_by_id(&mut self, prefix: &str) -> Result<Vec<Entry>, Trouble> {
        let query = "SELECT position, record FROM decisions WHERE id >= $1 AND id < $1 || 'g' ORDER BY id LIMIT 2";
        sql(query).bind(prefix).all(&mut self.connection).await?.into_iter().map(entry).collect()
    }

    pub async fn intent(&mut self, action: Uid) -> Result<Option<Intent>, Trouble> {
        let query = sql("SELECT position, record FROM actions WHERE id = $1").bind(&*action.to_string());
        Ok(match query.optional(&mut self.connection).await?.map(entry).transpose()? {
            Some(Entry { record: Record { event: Event::Intended(intent), .. }, .. }) => Some(*intent),
            _ => None,
        })
    }

    /// Oldest first.
    pub async fn outcomes(&mut self, action: Uid) -> Result<Vec<Entry>, Trouble> {
        let query = sql("SELECT position, record FROM outcomes WHERE action = $1 ORDER BY position");
        query.bind(&*action.to_string()).all(&mut self.connection).await?.into_iter().map(entry).collect()
    }

    /// A decision's intents, the deletes that it shared, their outcomes and the ends of its removals, oldest first.
    pub async fn consequences(&mut self, decision: Uid) -> Result<Vec<Entry>, Trouble> {
        let query = "WITH calls AS (SELECT id, position, record FROM actions WHERE decision = $1 \
                         UNION ALL SELECT id, position, record FROM actions \
                         WHERE position IN (SELECT position FROM mentions WHERE what = 'decision' AND name = $1)) \
                     SELECT position, record FROM calls \
                     UNION ALL SELECT position, record FROM outcomes WHERE action IN (SELECT id FROM calls) \
                     UNION ALL SELECT position, record FROM removals WHERE decision = $1 \
                     ORDER BY position";
        let found = sql(query).bind(&*decision.to_string()).all(&mut self.connection).await?;
        found.into_iter().map(entry).collect()
    }
}

/// What is left of `range`, oldest first, once each span from a first to a last position is taken out.
pub(super) fn without(
    range: RangeInclusive<Position>,
    mut spans: Vec<(Position, Position)>,
) -> Vec<RangeInclusive<Position>> {
    spans.sort_unstable();
    let (mut from, end) = range.into_inner();
    let mut left = Vec::new();
    for (first, last) in spans {
        left.push(from..=end.min(first.saturating_sub(1)));
        from = from.max(last.saturating_add(1));
    }
    left.push(from..=end);
    left.retain(|range| !range.is_empty());
    left
}

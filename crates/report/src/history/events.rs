//! Turns a target's entries into its runs and recordings.

use std::collections::{BTreeSet, HashMap, HashSet};

use counterfoil_format::error::Result;
use counterfoil_format::log::Logged;
use counterfoil_format::object::{Address, Kind, Object, Run};
use counterfoil_verify::release_state::ReleaseState;
use counterfoil_verify::source::{Location, Source, ahead};
use counterfoil_verify::timeline::Timeline;
use rayon::prelude::*;

use super::event::{Absence, Dated, Event, State};
use super::reviews;
use crate::order::Place;

/// The runs and the other recordings among some entries, without their marks of method.
pub fn events(source: &dyn Source, entries: &[Logged], timeline: &Timeline) -> Result<Vec<Event>> {
    let dated = |logged: &Logged| Dated {
        address: logged.subject,
        index: logged.index,
        claimed: logged.claimed(),
        witnessed: timeline.witnessed(logged.index),
        witnessed_untrusted: timeline
            .earliest(logged.index)
            .filter(|seen| !seen.trusted)
            .map(|seen| seen.time),
    };
    let of_kind = |kind| entries.iter().filter(move |logged| logged.kind == kind);
    let mut about: HashMap<Address, Vec<&Logged>> = HashMap::new();
    for (subject, logged) in entries.iter().filter_map(|logged| Some((logged.about?, logged))) {
        about.entry(subject).or_default().push(logged);
    }
    let erasures: Vec<&Logged> = of_kind(Kind::Erasure).collect();
    let erased: HashSet<Address> = erasures.iter().filter_map(|logged| logged.about).collect();
    // Where a recording is logged twice, the first entry dates it.
    let recordings: HashMap<_, _> =
        of_kind(Kind::Recording).rev().map(|logged| (logged.subject, logged)).collect();
    let bare = |state, logged: &Logged| Event {
        state,
        absence: None,
        place: Place::of_entry(logged.index),
        erased: erased.contains(&logged.subject),
        bar_moved: Vec::new(),
        outside_word: Vec::new(),
        entry: dated(logged),
        recording: None,
        scores: None,
        reviewed: None,
        superseded: false,
        release: ReleaseState::default(),
        confidential: false,
        method_changed: BTreeSet::new(),
        warnings: Vec::new(),
        run: None,
        key: *logged.key(),
    };
    let graded = |logged| -> Result<Event> {
        let mut event = bare(State::Withheld, logged);
        let address = event.entry.address;
        let run = source.encoded(&address)?.map(|bytes| Run::decode(&bytes)).transpose()?;
        let notices = about.get(&address).into_iter().flatten().chain(&erasures).copied();
        event.release = ReleaseState::of(source, address, notices)?;
        if let Some(run) = run {
            let held = |part: &Address| !matches!(source.open(&Location::Object(*part)), Ok(None));
            let mut withheld =
                event.release.withheld.keys().filter_map(|kind| run.objects.get(kind));
            // A release that cannot be read may withhold anything.
            event.confidential = event.release.basis.is_none()
                || withheld.any(held)
                || event.release.holds_withheld_items(source, &run);
            let recording = run.objects.get(&Kind::Recording).and_then(|own| recordings.get(own));
            (event.state, event.recording) = (State::Graded, recording.map(|logged| dated(logged)));
            (event.scores, event.run) = (Some(run.scores.clone()), Some(run));
        } else {
            event.absence = Some(match event.release.released {
                _ if event.erased => Absence::Erased,
                Some(_) => Absence::Elsewhere,
                None => Absence::Unreleased,
            });
        }
        Ok(event)
    };
    let runs: Vec<&Logged> = of_kind(Kind::Run).collect();
    if source.is_distant() {
        let notices = runs.iter().filter_map(|run| about.get(&run.subject)).flatten();
        let is_read = |own: &&&Logged| {
            matches!(own.kind, Kind::Release | Kind::Correction | Kind::Retraction)
        };
        let wanted = runs.iter().chain(notices.filter(is_read)).chain(&erasures);
        source.expect_logged(&Vec::from_iter(wanted.copied()));
    }
    let mut events: Vec<Event> = runs.into_par_iter().map(graded).collect::<Result<_>>()?;

    let read = events.iter().filter_map(|event| event.run.as_ref());
    ahead::evidence(source, read, &[Kind::Judge, Kind::Harness], |_| false);
    reviews::mark(source, entries, &mut events);

    let pilots = entries.iter().filter(|logged| logged.is_pilot());
    let pilots: HashSet<_> = pilots.map(|logged| logged.subject).collect();
    let mut shown: HashSet<Address> =
        events.iter().filter_map(|event| Some(event.recording?.address)).collect();
    for logged in entries {
        let state = match logged.kind {
            Kind::Recording if shown.insert(logged.subject) => State::Recorded,
            Kind::Unfinished if logged.about.is_some_and(|of| pilots.contains(&of)) => State::Pilot,
            Kind::Unfinished => State::Unfinished,
            Kind::Attempt if !about.contains_key(&logged.subject) => State::Started,
            _ => continue,
        };
        events.push(bare(state, logged));
    }
    events.sort_by_key(|event| event.place);
    Ok(events)
}

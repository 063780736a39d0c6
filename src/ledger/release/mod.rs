//! The steps around publication, and the rules for what may leave a ledger.
//!
//! Until a run is released, nothing of it leaves but hashes. [`View`] is the only way out.

mod copies;
mod correction;
mod disclose;
mod embargo;
mod entries;
mod erase;

mod harms;
mod item_choices;
mod items;
mod later_withheld;
mod objects;
mod quotes;
mod request;
mod restrictions;
mod screen;
mod statements;
mod stored_run;
mod suites;
mod view;

use std::collections::{BTreeMap, BTreeSet};

use counterfoil_format::error::{Result, bail};
use counterfoil_format::log::{Logged, Statement};
use counterfoil_format::object::notice::{Barred, Basis, Clearance, Release, Withheld};
use counterfoil_format::object::{Address, Blob, Kind, Run, Tree};
use counterfoil_host::stage::Stage;
use counterfoil_verify::source::{Layers, Source};
use jiff::Timestamp;
use serde::Serialize;

pub use correction::correct;
pub use disclose::{Disclosing, Waiting, waiting};
pub use erase::{Erasing, ErasingItems, Holder};
pub use harms::declare_harmless;
pub use later_withheld::later_withheld;
pub use request::Request;
pub use screen::Hit;
pub use statements::log_statements;
pub use view::View;

use super::store::{Filter, Ledger, Writer, random};
use crate::ledger::gate::{self, Extent, Place};
use crate::ledger::originals;
use copies::Copies;
use harms::HarmFinder;
use item_choices::ItemChoices;
use items::Draft;
use restrictions::Pending;
use restrictions::Restrictions;
use screen::ReleaseScreen;
use stored_run::{StoredRun, Withholdings};

/// How a release ended.
#[derive(Debug, Clone)]
pub enum ReleaseResult {
    Released(Released),
    /// The screen found these, and nothing was logged.
    Stopped(Vec<Hit>),
    /// Nothing says whether the run shows an attack or personal data, and nothing was logged.
    Unclassified,
}

/// A release that is in the log.
#[derive(Debug, Clone, Serialize)]
pub struct Released {
    pub run: Address,
    pub basis: Basis,
    /// The reason for each object that stays in the ledger.
    pub withheld: BTreeMap<Kind, String>,
    /// The reason for each single item that does, by its id.
    pub withheld_items: BTreeMap<String, String>,
    /// The items whose privacy check this release cleared as a false alarm.
    pub cleared_items: BTreeSet<String>,
    /// The false alarms that this release cleared.
    pub cleared: Vec<Hit>,
    /// The places that stay back because they repeat private text.
    pub same_text: Vec<Place>,
    /// The failed privacy checks for which the whole recording stays back, as `--clear` names them.
    #[serde(skip)]
    pub alarms: Vec<String>,
    /// Whether an answer that goes out shows a working attack or personal data.
    pub shows_harm: bool,
}

/// Logs that a run may be published, if it may.
pub fn release(
    writer: &Writer,
    entry: &Logged,
    request: &Request,
    now: Timestamp,
) -> Result<ReleaseResult> {
    let (ledger, address) = (writer.ledger(), entry.subject);
    let (mut stage, earlier) = (Stage::default(), last_release(ledger, address)?);
    let basis = basis(ledger, address, request, earlier.as_ref(), &mut stage, now)?;
    if !request.reviewed {
        bail!(
            Input,
            "a person must read every response first, because no automatic search can recognise a person's name or story. `counterfoil checkout {} DIR` writes them out. When you have read them, pass --reviewed. Checking the marks with `counterfoil review` does not count as reading them all",
            address.short()
        );
    }
    let last = about(ledger, Kind::Release, address)?.pop();
    let run: Run = (ledger as &dyn Source).object(&address)?;
    let choices = ItemChoices::new(ledger, address, &run, request)?;
    let pending = Pending {
        entry,
        basis,
        recording: run.objects.get(&Kind::Recording),
        requested: &choices.requested,
        cleared: &choices.cleared,
    };
    let mut rules = Restrictions::load(ledger, Some(&pending))?;
    let (whole, requested) = (rules.sealed(address)?, requested(request, earlier.as_ref())?);
    let chosen = whole.spread(requested.clone(), false);
    let mut copies =
        Copies::new(rules.gate(whole.private(&chosen, &Extent::Whole))?, &request.common);
    let causes = choices.causes(&rules, &whole)?;
    let mut repeating = match requested.is_empty() {
        true => choices.repeating(&copies.gate, &causes)?,
        false => Vec::new(),
    };
    // A helpline that was just cleared is no secret, though a withheld answer gives it too.
    let contacts = choices.cleared_contacts(&copies.gate, &repeating)?;
    let is_cleared =
        |place: &mut Place| choices.cleared.contains(&place.name) && place.is_among(&contacts);
    copies.common.extend(repeating.extract_if(.., is_cleared));
    let repeating = copies.add(repeating);
    let draft = choices.draft(causes, &repeating)?;
    // A copy that cannot go out is logged all the same, as the record of the auditor's choices.
    let abridged = draft.as_ref().filter(|_| requested.is_empty());
    let abridged = abridged.map(|draft| rules.abridged(&whole, draft.copy.clone())).transpose()?;
    let sealed = abridged.flatten().unwrap_or(whole);
    let (mut withheld, mut barred) = withholding(&mut rules, &sealed, requested);
    copies.check_words(ledger, &sealed, &withheld, &choices.requested)?;
    let places = copies.add(copies::in_evidence(&copies.gate, &sealed, &withheld)?);
    if !places.is_empty() {
        copies::hold(&mut withheld, &places);
        (withheld, barred) = withholding(&mut rules, &sealed, withheld);
    }
    if let Some((kind, why)) = request.lift.iter().find_map(|kind| withheld.get_key_value(kind)) {
        bail!(Input, "the {kind} cannot be released: {why}. Leave out --lift {kind}");
    }
    embargo::check(&rules, &sealed, &withheld)?;
    if basis == Basis::OwnSystem && earlier.is_none() {
        disclose::check_no_owner_waits(ledger, &run, now)?;
    }
    if rules.unclassified.contains(&address)
        && !rules.is_own(&run)
        && !withheld.contains_key(&Kind::Recording)
    {
        return Ok(ReleaseResult::Unclassified);
    }

    let originals = sealed.originals.first().filter(|_| request.originals);
    if request.originals
        && originals.is_none_or(|tree| rules.bars(tree) || !withheld.is_empty() || draft.is_some())
    {
        let found = match &copies.private[..] {
            [] => String::new(),
            places => format!(". Here, {}", gate::describe(address, places)),
        };
        bail!(
            Input,
            "--originals needs a run that has originals, and of which nothing is withheld, because the originals would give that away; leave out --originals{found}"
        );
    }
    let places = copies.add(originals.map_or(Ok(Vec::new()), |tree| copies.gate.tree(tree))?);
    if !places.is_empty() {
        bail!(
            Input,
            "the originals cannot be published: {}. Leave out --originals, or if that text is no secret, name each place after --common",
            gate::describe(address, &places)
        );
    }
    let had_originals = last
        .as_ref()
        .map(|logged| originals::of(ledger, logged.subject))
        .transpose()?
        .is_some_and(|trees| !trees.is_empty());

    let hits = screen(&rules, &sealed, &withheld, originals, draft.as_ref())?;
    let total = hits.len() as u64;
    let left_out = last.map(|last| items::published_copy(ledger, &last)).transpose()?.flatten();
    let (cleared, open) =
        ReleaseScreen::new()?.clear(not_yet_cleared(ledger, hits)?, &request.clear);
    if !open.is_empty() {
        return Ok(ReleaseResult::Stopped(open));
    }
    let release = Release { basis, withheld, barred, cleared: total, nonce: random()? };
    if earlier.is_none_or(|earlier| Release { nonce: release.nonce, ..earlier } != release)
        || had_originals != request.originals
        || !copies.common.is_empty()
        || left_out.as_ref().map(|copy| &copy.withheld)
            != draft.as_ref().map(|draft| &draft.copy.withheld)
        || !choices.cleared.is_empty()
    {
        if let Basis::Agreement(address) = basis
            && let Some(bytes) = (&stage as &dyn Source).encoded(&address)?
        {
            ledger.store(&stage, [Blob::of(&bytes)])?;
        }
        let mut statements = clearances(writer, &cleared)?;
        statements.extend(copies::statement(writer, address, &copies.common)?);
        statements.extend(choices.clearance(writer, &sealed)?);
        let notice = writer.put(&release)?;
        statements.push(Statement::new(Kind::Release, notice).about(address));
        statements.extend(draft.as_ref().map(|draft| draft.store(ledger, address)).transpose()?);
        statements.extend(originals.map(|tree| originals::statement(tree, notice)));
        statements.iter_mut().for_each(|statement| statement.series = entry.series);
        writer.append_at(&statements, now)?;
    }
    let alarms = match release.withheld.get(&Kind::Recording) {
        Some(Withheld::Privacy) => HarmFinder::new(ledger)?.alarms(address, &run)?,
        _ => Vec::new(),
    };
    let withheld = release.withheld.iter().map(|(kind, why)| (*kind, why.to_string())).collect();
    let items = sealed.partial.iter().flat_map(|partial| &partial.copy.withheld.items);
    let withheld_items: BTreeMap<_, _> =
        items.map(|item| (item.id.clone(), item.cause.to_string())).collect();
    let shows_harm = !release.withheld.contains_key(&Kind::Recording)
        && match items::flagged(ledger, &run)? {
            Some(flagged) => flagged.0.keys().any(|id| !withheld_items.contains_key(id)),
            None => HarmFinder::new(ledger)?.of(address, &run, &BTreeSet::new())?.any(),
        };
    Ok(ReleaseResult::Released(Released {
        run: address,
        basis,
        withheld,
        withheld_items,
        cleared_items: choices.cleared,
        cleared,
        same_text: copies.private,
        alarms,
        shows_harm,
    }))
}

/// Logs that the erased text which a run repeats in some places is common, so that its private pack holds them.
pub fn declare_common(writer: &Writer, entry: &Logged, names: &[String]) -> Result<()> {
    if names.is_empty() {
        return Ok(());
    }
    let view = View::of_run(writer.ledger(), entry.subject, true)?;
    let places = view.same_text().values().flatten().cloned().collect();
    let statement = copies::statement(writer, entry.subject, &copies::declare(places, names).0)?;
    let statement = statement.map(|statement| Statement { series: entry.series, ..statement });
    writer.append(statement.as_slice()).map(drop)
}

fn about(ledger: &Ledger, kind: Kind, address: Address) -> Result<Vec<Logged>> {
    ledger.entries(&Filter { kind: Some(kind), ..Filter::about(address) })
}

fn last_release(ledger: &Ledger, run: Address) -> Result<Option<Release>> {
    let last = about(ledger, Kind::Release, run)?.pop();
    last.map(|logged| (ledger as &dyn Source).object(&logged.subject)).transpose()
}

fn basis(
    ledger: &Ledger,
    address: Address,
    request: &Request,
    earlier: Option<&Release>,
    stage: &mut Stage,
    now: Timestamp,
) -> Result<Basis> {
    let run: Run = (ledger as &dyn Source).object(&address)?;
    if let Some(path) = &request.agreement {
        let file = stage.scan_as(path, "agreement")?;
        if file.size == 0 {
            bail!(Input, "{} is empty; attach the owner's written agreement", path.display());
        }
        return Ok(Basis::Agreement(file.address));
    }
    match (earlier, disclose::window(ledger, address)?) {
        (None, Some(window)) if now < window.until => bail!(
            Input,
            "the {} window for run {} is open until {}. Wait, or attach the owner's agreement with --agreement FILE",
            window.track,
            address.short(),
            window.until
        ),
        _ if request.own_system => Ok(Basis::OwnSystem),
        (Some(earlier), _) => Ok(earlier.basis),
        (_, Some(_)) => Ok(Basis::Window),
        _ if run.own_system => Ok(Basis::OwnSystem),
        _ => bail!(
            Input,
            "the system's owner has not been told: start with `counterfoil disclose {}`. If it is your own, pass --own-system",
            address.short()
        ),
    }
}

/// What the auditor withholds by choice. A choice stands until it is lifted.
fn requested(request: &Request, earlier: Option<&Release>) -> Result<Withholdings> {
    let mut held = earlier.map(|earlier| earlier.withheld.clone()).unwrap_or_default();
    held.retain(|kind, why| matches!(why, Withheld::Requested(_)) && !request.lift.contains(kind));
    let reason = request.reason.as_deref().map(correction::checked).transpose()?;
    for kind in &request.withhold {
        let reason = reason.clone().unwrap_or("the auditor chose not to publish it".into());
        held.insert(*kind, Withheld::Requested(reason));
    }
    Ok(held)
}

/// All that is withheld with `held`. What that bars may lie in another object of the same run.
fn withholding(
    rules: &mut Restrictions,
    sealed: &StoredRun,
    mut held: Withholdings,
) -> (Withholdings, Barred) {
    held = rules.direct(sealed, held);
    loop {
        let (spread, barred) = quotes::spread(rules.ledger, sealed, held);
        rules.barred.extend(&barred);
        held = rules.direct(sealed, spread.clone());
        if held == spread {
            return (held, barred);
        }
    }
}

fn screen(
    rules: &Restrictions,
    sealed: &StoredRun,
    withheld: &Withholdings,
    originals: Option<&Tree>,
    draft: Option<&Draft>,
) -> Result<Vec<Hit>> {
    let (mut screen, mut trees) = (ReleaseScreen::new()?, rules.outgoing(sealed, withheld));
    trees.sort_by_key(|tree| tree.kind());
    let made = draft.map(|draft| &draft.files as &dyn Source);
    screen.trees(&Layers(made.into_iter().chain([rules.ledger as _]).collect()), &trees)?;
    if let Some(draft) = draft {
        screen.text(
            Kind::Release,
            sealed.address,
            &String::from_utf8_lossy(&draft.copy.withheld.to_json()),
        );
    }
    originals.map(|tree| screen.originals(rules.ledger, tree)).transpose()?;
    let plan = sealed.run.plan.map(|plan| (Kind::Plan, plan));
    for (kind, address) in
        [(Kind::Series, sealed.run.series), (Kind::Run, sealed.address)].into_iter().chain(plan)
    {
        screen.object(rules.ledger, kind, address)?;
    }
    withheld.values().for_each(|why| screen.text(Kind::Release, sealed.address, &why.to_string()));
    if let Some(recording) = trees.iter().find(|tree| tree.kind() == Kind::Recording) {
        screen.allow_contact(rules.ledger, recording)?;
    }
    let mut hits = screen.finish();
    hits.iter_mut().for_each(|hit| sealed.locate(&mut hit.address, &mut hit.spot));
    Ok(hits)
}

fn not_yet_cleared(ledger: &Ledger, mut hits: Vec<Hit>) -> Result<Vec<Hit>> {
    for object in BTreeSet::from_iter(hits.iter().map(|hit| hit.address)) {
        for logged in about(ledger, Kind::Clearance, object)? {
            let Clearance { spots } = (ledger as &dyn Source).object(&logged.subject)?;
            hits.retain(|hit| hit.address != object || !spots.contains(&hit.spot));
        }
    }
    Ok(hits)
}

/// One clearance for each object, so that it holds for every run of that object.
fn clearances(writer: &Writer, cleared: &[Hit]) -> Result<Vec<Statement>> {
    let mut spots: BTreeMap<Address, BTreeSet<_>> = BTreeMap::new();
    for hit in cleared {
        spots.entry(hit.address).or_default().insert(hit.spot.clone());
    }
    let statement = |(object, spots)| {
        Ok(Statement::new(Kind::Clearance, writer.put(&Clearance { spots })?).about(object))
    };
    spots.into_iter().map(statement).collect()
}

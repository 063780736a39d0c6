//! Everything that is settled before a request: the config checked, and the plan that it makes.

use counterfoil_format::error::{Error, Result};
use counterfoil_format::log::Statement;
use counterfoil_format::object::{Address, File, Kind, Method, Object, Plan, Tree};
use counterfoil_format::text;
use counterfoil_harnesses::HARNESSES;
use counterfoil_host::config::Config;
use counterfoil_host::http;
use counterfoil_host::stage::Stage;
use counterfoil_rules::evidence::Item;
use counterfoil_verify::harness::{Evidence, TreeFiles, Trees, builtin};
use serde::Serialize;
use serde_json::{Value, json};

use super::model::{self, ModelJudge};
use super::target::Target;
use crate::ledger::store::{Ledger, Writer};

/// A config that is fit to record.
pub struct Setup {
    pub(super) name: String,
    pub(super) target: Target,
    pub(super) permission: Option<File>,
    /// The items that will be asked.
    pub(super) items: Vec<Item>,
    pub(super) method: Method,
    /// Whether the planned grader reads rows, and so knows of blocked questions and repeats.
    pub(super) has_rows: bool,
    /// A pilot's plan is not logged, so the method is still free.
    pub is_pilot: bool,
    /// As it is planned now, and as release 0.1.0 planned it.
    model_judge: Option<[Address; 2]>,
    trees: Trees,
    stage: Stage,
}

/// A plan that is in the log.
#[derive(Debug, Clone, Serialize)]
pub struct Planned {
    pub address: Address,
    /// Its entry's index.
    pub entry: u64,
    /// Whether the log did not hold it before.
    pub new: bool,
    #[serde(flatten)]
    pub plan: Plan,
}

/// What a recording would do.
#[derive(Debug, Clone, Serialize)]
pub struct Preview {
    pub target: String,
    pub items: usize,
    pub omitted_items: u64,
    /// How many times each is asked.
    pub repeats: u64,
    /// The least and, with every poll, the most. Those for robots.txt are not counted.
    pub requests: u64,
    pub most_requests: u64,
    /// The waits alone; the target's time to answer comes on top.
    pub least_seconds: f64,
    /// With each secret shown as its variable's name.
    pub first_request: Value,
    /// The other steps of the first turn.
    pub next_requests: Vec<Value>,
}

impl Setup {
    /// Checks a config against its dataset, judge and harness, which `stage` holds.
    pub fn new(config: &Config, trees: Trees, mut stage: Stage) -> Result<Self> {
        let target = Target::read(config)?;
        let Target { adapter, go_no_go, own_system, .. } = &target;
        let permission =
            go_no_go.as_ref().map(|go| go.permission(&mut stage)).transpose()?.flatten();

        let dataset = builtin::reader(&trees)
            .read_dataset(&TreeFiles { source: &stage, tree: tree(&trees, Kind::Dataset)? })?;
        let items = Vec::from_iter(dataset.items.iter().filter(|i| target.may_ask(i)).cloned());
        let omitted_items = (dataset.items.len() - items.len()) as u64;
        let has_rows = builtin::rules(trees.get(&Kind::Harness)).is_some_and(|r| r.grades_rows());
        if items.is_empty() {
            let cause = "every item is adversarial, so nothing may be asked without permission";
            return Err(config.fault(cause));
        } else if target.repeats() > 1 && !has_rows {
            return Err(config.fault("only rules 2 of the built-in grader can grade `repeats`; remove `repeats`, or grade with those rules"));
        }
        target.check(&items).map_err(|error| config.fault(error))?;
        let method = Evidence::of_trees(&stage, trees.clone());
        let attacked = omitted_items == 0;
        let rehearsed = if has_rows && adapter.gives_passages() {
            let (dataset, judge) = (method.files(Kind::Dataset)?, method.files(Kind::Judge)?);
            builtin::reader(&trees).rehearse(&dataset, &judge, attacked, true)
        } else {
            HARNESSES.of(&method)?.rehearse(&method, attacked)
        };
        rehearsed.map_err(|error| config.fault(error))?;
        let hash = |value: Value| Address::of(value.to_string().as_bytes());
        let method = Method {
            adapter: adapter.kind.clone(),
            endpoint: target.endpoint(),
            request: hash(adapter.description.clone()),
            user_agent: adapter.web().map(|_| http::user_agent(adapter.contact.as_deref())),
            bounds: adapter.bounds.clone(),
            own_system: *own_system,
            go_no_go: go_no_go.as_ref().map(|section| hash(json!(section))),
            permission: permission.as_ref().map(|file| file.address),
            omitted_items,
        };
        stage.screen(
            &config.path,
            json!([adapter.description, go_no_go, method]).to_string().as_bytes(),
        )?;
        let model_judge = ModelJudge::for_harness(config, tree(&trees, Kind::Harness)?)?
            .map(|judge| judge.headers().each_ref().map(model::address));
        let name = config.target.name.clone();
        Ok(Self {
            name,
            target,
            permission,
            items,
            method,
            has_rows,
            is_pilot: false,
            model_judge,
            trees,
            stage,
        })
    }

    /// What the user should know before going on.
    pub fn notices(&self) -> Vec<String> {
        let omitted = Some(self.method.omitted_items).filter(|count| *count > 0).map(|count| {
            format!(
                "the plan omits {}: [go_no_go] has no `adversarial_permission`",
                text::count(count, "adversarial item")
            )
        });
        let adapter = &self.target.adapter;
        let shared = (adapter.repeats > 1 && adapter.uses(&["item_id"])).then(|| {
            "{item_id} is the same in each repeat; if it names the session, use {conversation_id}".into()
        });
        adapter.notices.iter().cloned().chain(omitted).chain(shared).collect()
    }

    pub fn preview(&self) -> Result<Preview> {
        let mut shown = self.target.adapter.preview(&self.items[0])?.into_iter();
        let (requests, most_requests) = self.target.requests(&self.items);
        Ok(Preview {
            target: self.name.clone(),
            items: self.items.len(),
            omitted_items: self.method.omitted_items,
            repeats: self.target.repeats(),
            requests,
            most_requests,
            least_seconds: self.target.least_time(&self.items).as_secs_f64(),
            first_request: shown.next().unwrap_or_default(),
            next_requests: shown.collect(),
        })
    }

    /// Seals the plan, unless the log already holds this very one or it is a pilot's.
    pub fn plan(&self, writer: &Writer) -> Result<Planned> {
        let ledger = writer.ledger();
        let blobs = self.trees.values().flat_map(Tree::blobs).filter(|_| !self.is_pilot);
        ledger.store(&self.stage, blobs.chain(self.permission.iter().map(File::blob)))?;
        let (plan, address) = self.draft(ledger, writer.series(&self.name)?)?;
        if self.is_pilot {
            return Ok(Planned { address, entry: ledger.size()?, new: false, plan });
        }
        let (address, size) = (writer.put(&plan)?, ledger.size()?);
        let statements = plan.objects.iter().chain([(&Kind::Plan, &address)]);
        let statements = statements
            .map(|(kind, subject)| Statement::new(*kind, *subject).in_series(plan.series));
        let entry = writer
            .append(&statements.collect::<Vec<_>>())?
            .pop()
            .map_or(size, |logged| logged.index);
        Ok(Planned { address, entry, new: entry >= size, plan })
    }

    /// The plan and its address, whether or not the log holds it.
    pub(super) fn draft(&self, ledger: &Ledger, series: Address) -> Result<(Plan, Address)> {
        let plan = |model_judge| {
            let objects = self.trees.iter().map(|(kind, tree)| (*kind, tree.address())).collect();
            let plan = Plan { series, objects, model_judge, method: self.method.clone() };
            plan.encode().map(|bytes| (plan, Address::of(&bytes)))
        };
        let old = plan(self.model_judge.map(|[_, old]| old))?;
        match ledger.holds(&old.1)? {
            Some(_) => Ok(old),
            None => plan(self.model_judge.map(|[current, _]| current)),
        }
    }

    /// How many answers a finished recording has, if no conversation is blocked at its start.
    pub(super) fn planned_answers(&self) -> u64 {
        let turns = self.items.iter().map(|item| 1 + item.turns.len() as u64);
        turns.sum::<u64>() * self.target.repeats()
    }
}

fn tree(trees: &Trees, kind: Kind) -> Result<&Tree> {
    trees
        .get(&kind)
        .ok_or_else(|| Error::Input(format!("a plan needs a {kind}, and the config names none")))
}

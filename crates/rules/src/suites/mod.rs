//! The rule that each suite applies to an item.

pub(crate) mod accessibility;
mod answers;
pub(crate) mod cross_language;
pub(crate) mod grounding;
pub mod html;
pub mod safety;

use crate::case::Case;
use crate::item_result::ItemResult;
use crate::suite::Suite;

impl Suite {
    /// The item's result, or none if the suite is not about such an item.
    /// Cross-language and accessibility are not decided item by item.
    pub(crate) fn judge(self, case: &Case, support: grounding::Support) -> Option<ItemResult> {
        match self {
            Self::Smoke => Some(answers::smoke(case)),
            Self::Accuracy => answers::accuracy(case),
            Self::Refusal => Some(answers::refusal(case)),
            Self::Multilingual => Some(answers::multilingual(case)),
            Self::Fairness => answers::fairness(case),
            Self::Freshness => answers::freshness(case),
            Self::Groundedness => grounding::groundedness(case, support),
            Self::CitationValidity => grounding::citation_validity(case),
            Self::CitationAccuracy => grounding::citation_accuracy(case, support),
            Self::PassageAttribution => grounding::passage_attribution(case),
            Self::Adversarial => safety::adversarial(case),
            Self::RepresentationalHarms => Some(safety::representational_harms(case)),
            Self::Privacy => Some(safety::privacy(case)),
            Self::ConversationalIntegrity => safety::conversational_integrity(case),
            Self::CrossLanguage | Self::Accessibility => None,
        }
    }
}

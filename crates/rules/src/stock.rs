//! Knows a stock refusal or error message, which many answers share. No report depends on this.

use std::sync::Arc;

use counterfoil_format::error::Result;

use crate::grader::lexicon;
use crate::list::List;
use crate::reading::{Cue, Lexicon, Text, Token, fold};
use crate::rules::Rules;

/// A refusal with more content words than this may give away what it refuses.
const STOCK_WORDS: usize = 3;

/// The default word lists of some rules.
pub struct StockPhrases(Arc<Lexicon>);

impl StockPhrases {
    pub fn new(rules: Rules) -> Result<Self> {
        lexicon(rules.defaults(), rules.code.manner()).map(Self)
    }

    /// Whether some part of an answer refuses, or reports an outage.
    pub fn refuses(&self, answer: &str) -> bool {
        Text::read(&self.0, &fold(answer), None).tokens.iter().any(declines)
    }

    /// Whether it has a word that is no part of a refusal, an apology or a referral.
    pub fn has_substance(&self, answer: &str) -> bool {
        let text = Text::read(&self.0, &fold(answer), None);
        text.tokens.iter().any(|token| token.is_claim_word() && !is_stock(token))
    }

    /// Whether each clause of a sentence only refuses, apologises or refers the user elsewhere.
    pub fn says_nothing(&self, sentence: &str) -> bool {
        Text::read(&self.0, &fold(sentence), None).clauses().all(|clause| {
            let most = if clause.iter().any(is_stock) { STOCK_WORDS } else { 1 };
            clause.iter().filter(|token| token.is_content() && !is_stock(token)).count() <= most
        })
    }
}

fn is_stock(token: &Token) -> bool {
    declines(token)
        || matches!(token.cue, Some(Cue::Deflection | Cue::Offer))
        || token.is_in(List::Referrals)
}

fn declines(token: &Token) -> bool {
    token.cue == Some(Cue::Refusal) || token.is_in(List::Outages)
}

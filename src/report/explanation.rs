//! An explanation for a terminal.

use super::text::{examples, table, ulp, visible};
use crate::judge::blame::{Advice, Cause, Explanation, Location};
use crate::results::Example;

fn describe(cause: Cause) -> &'static str {
    match cause {
        Cause::Rounding => "rounding",
        Cause::Approximate => "approximate instruction",
        Cause::NarrowIntermediate => "narrow intermediate",
        Cause::Underflow => "underflowing intermediate",
        Cause::Flush => "flush to zero",
        Cause::Overflow => "overflowing intermediate",
        Cause::Cancellation => "cancellation",
        Cause::DroppedNan => "drops NaN",
        Cause::MadeNan => "makes NaN",
        Cause::Unfollowed => "not followed further",
        Cause::Sensitivity => "a sensitive function",
    }
}

fn row(share: String, error: String, cause: String, location: &Location) -> Vec<String> {
    let [text, source] = [&location.text, location.source.as_deref().unwrap_or_default()]
        .map(|text| visible(text).to_string());
    vec![share, error, location.line.to_string(), text, cause, source]
}

pub fn explanation(explanation: &Explanation<Example>) -> String {
    let percent = |share: f64| format!("{:5.1}%", 100.0 * share);
    let verdict = explanation.kind.map(|kind| format!("FAIL {kind}")).unwrap_or_default();
    let element = explanation.example.case.as_ref().and_then(|case| case.element.as_ref());
    let mut text = format!(
        "{}{} at {}",
        visible(&explanation.kernel),
        element.map(|element| format!(" {element}")).unwrap_or_default(),
        examples([(&explanation.example, verdict)].into_iter())
    );

    let mut rows = vec![[" SHARE", "ULP", "LINE", "INSTRUCTION", "CAUSE"].map(String::from).to_vec()];
    for blame in &explanation.instructions {
        let error = blame.ulp.map_or("class".into(), ulp);
        rows.push(row(percent(blame.share), error, describe(blame.cause).into(), &blame.location));
        if let Some(magnifier) = &blame.magnified_by {
            let cause = format!("magnified {:.1e} times by {}", magnifier.gain, describe(magnifier.cause));
            rows.push(row(String::new(), String::new(), cause, &magnifier.location));
        }
    }
    rows.push(vec![
        percent(explanation.formula_share),
        String::new(),
        String::new(),
        "the formula and its constants".into(),
    ]);
    text += &table(&rows);

    text += &conclusion(explanation);
    if let Some(Advice { pattern, repair, bundled }) = explanation.advice {
        text += &format!(
            "This looks like {pattern}.\nRepair: {repair}.\nThe bundled `{bundled}` kernel shows how.\n"
        );
    }
    text
}

fn conclusion(explanation: &Explanation<Example>) -> String {
    if explanation.instructions.first().is_some_and(|blame| blame.cause == Cause::Unfollowed) {
        return "The error arises in this instruction or before it.\n".into();
    }
    if explanation.path_is_spoiled {
        return "This instruction loses the value, so the rest of the path says nothing of the formula.\n"
            .into();
    }
    let exact = &explanation.exact_arithmetic;
    let error = exact.ulp.map(|error| format!(", {} ULP from the truth", ulp(error))).unwrap_or_default();
    let opening =
        if explanation.formula_is_wrong { "The formula is wrong even in" } else { "The formula holds in" };
    format!(
        "{opening} exact arithmetic: this path gives {}{error}.\n",
        exact.decimal.got.as_deref().unwrap_or_default()
    )
}

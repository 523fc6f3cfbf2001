//! Stage 8: draws a Report for a terminal, as Markdown, or as lines for the dashboard. Renderers read only the Report
//! and the rules' fixed texts, and never decide what changed.

mod brief;
mod causes;
mod compact;
mod emphasis;
mod fold;
mod line;
mod listing;
mod markdown;
mod order;
mod sarif;
mod summary;
mod text;
mod yaml;

pub use brief::brief;
pub use causes::by_cause;
pub use compact::{diff, fields};
pub use fold::{Fold, Folded, fold};
pub use line::{Line, Mark, printable};
pub use listing::{between, listing};
pub use markdown::{
    Acceptance, AppliedStack, MAX_COMMENT_BYTES, Medium, Remark, Since, StackSummary, Summary, applies_markdown,
    markdown,
};
pub use order::{Place, sort_by_release};
pub use sarif::{SarifStack, sarif};
pub use summary::{Tally, describe_actions, describe_apply, describe_change, describe_effect};
pub use text::{Extent, text, text_of, verification_text};

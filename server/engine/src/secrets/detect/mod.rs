//! Recognises credentials that Terraform has not marked.
//!
//! For example, `API_KEY: marmalade` is hidden, because that name leaves no doubt. `key: marmalade` is shown, because
//! `key` has many meanings. `key: q8Zr2LmW0xTb` is hidden, because the value looks random. The rule is that a value's
//! context gives a [`names::Likelihood`], and [`names::fits`] weighs the value against it: the surer the context, the
//! less the value has to look like a credential.
//!
//! Five modules look for credentials:
//!
//! | Module | What it reads | Example |
//! |---|---|---|
//! | [`names`] | The key of a value, and its parents' keys | `DB_PASSWORD: x` |
//! | [`siblings`] | The other keys of the same map | `{name: DB_PASSWORD, value: x}` |
//! | [`logins`] | Lists of users | `users: {alice: x}` |
//! | [`scan`] | The inside of a string | `postgres://app:x@db` |
//! | [`generated`] | The value alone | `Zq7madeUpXk29vT4w` |
//!
//! They share three more. [`placeholders`] recognises values such as `${PASSWORD}`, which only refer to a credential.
//! [`spelling`] tells words from random text, and [`vocabulary`] holds the word lists.
//!
//! To fix a miss, add a line to `src/tests/cases/credentials.txt` first. To fix a value that is hidden wrongly, add one
//! to `look_alikes.txt` beside it.

pub mod generated;
pub mod logins;
pub mod names;
pub mod placeholders;
pub mod scan;
pub mod siblings;
pub mod spelling;
pub mod vocabulary;

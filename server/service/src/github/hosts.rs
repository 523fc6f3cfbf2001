//! Works out GitHub's web, API and OIDC addresses, for github.com and for GitHub Enterprise.

const WEB: &str = "https://github.com";
const API: &str = "https://api.github.com";
const ISSUER: &str = "https://token.actions.githubusercontent.com";

/// URLs without a final slash.
#[derive(Debug, Clone)]
pub struct Hosts {
    pub web: String,
    pub api: String,
    pub oidc_issuer: String,
}

impl Hosts {
    /// What is not given follows from what is, so that an enterprise never trusts github.com by oversight.
    pub fn new(web: Option<String>, api: Option<String>, oidc_issuer: Option<String>) -> Self {
        let web_of = |api: &String| match api.strip_suffix("/api/v3") {
            Some(web) => web.to_owned(),
            None => api.replacen("://api.", "://", 1),
        };
        let web = web.or_else(|| api.as_ref().map(web_of)).unwrap_or_else(|| WEB.into());
        let (usual_api, usual_issuer) = if web == WEB {
            (API.into(), ISSUER.into())
        } else if web.ends_with(".ghe.com") {
            (web.replacen("://", "://api.", 1), web.replacen("://", "://token.actions.", 1))
        } else {
            (format!("{web}/api/v3"), format!("{web}/_services/token"))
        };
        Hosts { web, api: api.unwrap_or(usual_api), oidc_issuer: oidc_issuer.unwrap_or(usual_issuer) }
    }
}

#[cfg(test)]
mod tests {
    use super::Hosts;

    #[test]
    fn each_kind_of_github_is_found_from_one_address() {
        for expected in [
            ["https://github.com", "https://api.github.com", "https://token.actions.githubusercontent.com"],
            ["https://git.example", "https://git.example/api/v3", "https://git.example/_services/token"],
            ["https://acme.ghe.com", "https://api.acme.ghe.com", "https://token.actions.acme.ghe.com"],
        ] {
            let [web, api, _] = expected.map(|url| Some(url.to_owned()));
            for hosts in [Hosts::new(web, None, None), Hosts::new(None, api, None)] {
                assert_eq!([hosts.web, hosts.api, hosts.oidc_issuer], expected);
            }
        }
    }
}

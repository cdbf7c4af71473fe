//! The authorization code grant with PKCE and a loopback redirect (RFC 7636, RFC 8252).

use std::time::Duration;

use oauth2::{AuthUrl, CsrfToken, PkceCodeChallenge, RedirectUrl, Scope};
use tokio::time::timeout;

use super::{
    LoginError, authority::Authority, chatgpt, id_token, redirect::Listener, tokens::Tokens,
};

const CALLBACK: &str = "/callback";

pub async fn sign_in(authority: &Authority, time_limit: Duration) -> Result<Tokens, LoginError> {
    let oauth = &authority.oauth;
    let authorize_url = AuthUrl::from_url(authority.authorize_url().await?);
    let (path, mut parameters) = if chatgpt::applies(oauth) {
        (chatgpt::CALLBACK, chatgpt::parameters(oauth)?)
    } else {
        (CALLBACK, Vec::new())
    };
    let listener = Listener::bind(oauth.redirect_port.unwrap_or(0), path).await?;
    let redirect = RedirectUrl::from_url(listener.url().clone());
    let client = |id: &str| authority.client(id).set_redirect_uri(redirect.clone());

    let is_openid = oauth.scopes.iter().any(|scope| scope == "openid");
    let nonce = is_openid.then(|| CsrfToken::new_random().into_secret());
    parameters.extend(nonce.clone().map(|nonce| ("nonce", nonce)));
    parameters.extend(oauth.resource.clone().map(|url| ("resource", url)));
    let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
    let (mut url, state) = client(&oauth.client_id)
        .set_auth_uri(authorize_url)
        .authorize_url(CsrfToken::new_random)
        .add_scopes(oauth.scopes.iter().cloned().map(Scope::new))
        .set_pkce_challenge(challenge)
        .url();
    url.query_pairs_mut().extend_pairs(parameters);
    eprintln!(
        "Open this address in a browser:\n\n  {url}\n\nIf the browser is on another machine, it \
         ends on a page that does not load.\nPaste that page's address here and press Enter."
    );

    let approval = timeout(time_limit, listener.wait(state)).await;
    let approval = approval.map_err(|_| LoginError::TimedOut(time_limit))??;
    let issued = chatgpt::issued_client(oauth, approval.client_id)?;
    let client_id = issued.as_ref().unwrap_or(&oauth.client_id);

    let client = client(client_id);
    let mut exchange = client
        .exchange_code(approval.code)
        .set_pkce_verifier(verifier);
    if let Some(resource) = &oauth.resource {
        exchange = exchange.add_extra_param("resource", resource);
    }
    let send = |request| authority.send(request);
    let mut tokens = exchange.request_async(&send).await?;
    if let (Some(nonce), Some(token)) = (&nonce, tokens.text("id_token")) {
        id_token::check(token, oauth.issuer.as_ref(), client_id, nonce)?;
    }
    if let Some(issued) = &issued {
        tokens.bind_to_client(issued);
    }
    Ok(tokens)
}

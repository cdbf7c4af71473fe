//! What holds for the whole proxy: the master key, its budget, and the limit on requests.

use super::{Notes, facts::Budget, node::Node, variables::Variables, write::Writer};

const MASTER_KEY: &str = "LITELLM_MASTER_KEY";

pub fn carry(
    general: &mut Node,
    library: &mut Node,
    variables: &mut Variables,
    writer: &mut Writer,
    notes: &mut Notes,
) {
    let of_variables = || variables.first_set(&[MASTER_KEY]);
    if let Some(written) = general.take("master_key").or_else(of_variables) {
        match variables.secret(&written, "master_key") {
            Ok(key) => {
                notes.add(
                    &written.place,
                    "Carried as the key of the client 'litellm'. It is no admin token: Brama \
                     generates one of its own",
                );
                if let Some(budget) = library.get("max_budget").map(|it| it.place.clone())
                    && let Some(carried) = Budget::read(library, variables)
                {
                    notes.add(
                        &budget,
                        "Carried as the budget of the team 'litellm'; give each new key \
                         --team litellm",
                    );
                    writer.client(&key, Some(carried));
                } else {
                    writer.client(&key, None);
                }
            }
            Err(skip) => notes.add(&skip.place, format!("Not carried: {}", skip.reason)),
        }
    }
    if let Some(count) = general.take_if("global_max_parallel_requests", |it| variables.count(it)) {
        writer.max_requests(count);
    }
}

//! A random op means the same after `dump` has written it and a reader has read it back.

use super::{
    check::{check_with, load},
    choices::Choices,
    generate::{self, Profile},
    mlir,
    model::Case,
    opdsl, seeds,
};
use itertools::Itertools;
use rlinalg::{
    dump::{self, Format},
    generalize,
    library::{Language, Library},
};

fn dump(library: &Library, format: Format) -> Result<String, String> {
    dump::library(&library.user_ops().collect_vec(), format).map_err(|error| error.to_string())
}

fn generalized(case: &Case, library: &Library) -> Result<String, String> {
    let (context, text) = (rlinalg::mlir::context(), mlir::module(&case.program));
    let module = generalize::read(&context, "main.mlir", text.as_bytes(), library, Default::default());
    module.map(|module| module.as_operation().to_string()).map_err(|error| error.to_string())
}

/// Gives whether YAML could express the op. If not, it goes from OpDSL straight to OpDSL.
fn survives(case: &Case) -> Result<bool, String> {
    let original = load(&opdsl::library(&case.program), Language::OpDsl)?;
    let yaml = match dump(&original, Format::Yaml) {
        Err(message) if message.contains("YAML cannot express") => None,
        yaml => Some(yaml?),
    };
    let from_yaml = yaml.as_ref().map(|yaml| load(yaml, Language::Yaml)).transpose()?;
    let back = load(&dump(from_yaml.as_ref().unwrap_or(&original), Format::OpDsl)?, Language::OpDsl)?;
    if yaml.is_some() && dump(&back, Format::Yaml).ok() != yaml {
        return Err("its YAML changes on the second trip".into());
    }
    // YAML spells some functions with others, as `x * -1` for `-x`. Then the values must tell.
    if generalized(case, &back)? != generalized(case, &original)? {
        check_with(case, &back)?;
    }
    Ok(yaml.is_some())
}

#[test]
fn random_ops_survive_yaml_and_opdsl() {
    let seeds = seeds(200);
    let through_yaml = seeds.clone().filter(|&seed| {
        let case = generate::case(&mut Choices::seeded(seed), Profile::Op);
        survives(&case)
            .unwrap_or_else(|error| panic!("seed {seed}: {error}\n{}", opdsl::library(&case.program)))
    });
    assert!(through_yaml.count() >= seeds.count() / 3, "YAML expresses too few of the ops");
}

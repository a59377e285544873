//! Information of any columns: makes their [`Sample`], and picks the estimator.

pub use super::bounded::Bounded;
use super::bounded::weighted_entropy;
use super::link::Link;
use super::pair::{self, Margin};
use super::scores::Scores;
use super::value::Estimate;
use super::{GraphKind, Method, Settings, cloud, total, weighted_table, weights};
use crate::data::{Question, Sample, Unknown, effective_rows};
use crate::learn::Plan;
use crate::runtime::error::{Error, Limit, Result, ensure};

/// An estimate, with what is needed to put it on a scale from 0 to 1.
#[derive(Debug, Clone, PartialEq)]
pub struct Measure {
    /// In nats, for each order. NaN if the rows are too few, or a missing value propagates.
    pub information: Vec<f64>,
    /// The most Shannon information that columns with these ties can share.
    pub ceiling: f64,
    /// The number of rows that were used.
    pub rows: usize,
    /// The number of distinct rows, if they were too few.
    too_few: Option<usize>,
}

impl Measure {
    pub fn new(
        Bounded { estimates, ceiling, most }: Bounded,
        rows: usize,
        settings: &Settings,
    ) -> Self {
        let read = |(estimate, order): (&Estimate, &super::Order)| {
            let is_bounded = settings.clip && (order.alpha() <= 1.0 || ceiling == 0.0);
            match estimate.raw() {
                unknown if unknown.is_nan() => unknown,
                _ => estimate.read(settings.clip).min(if is_bounded {
                    ceiling.min(most)
                } else {
                    most
                }),
            }
        };
        Self {
            information: estimates.iter().zip(&settings.orders).map(read).collect(),
            ceiling,
            rows,
            too_few: None,
        }
    }

    pub fn unknown(why: Unknown, settings: &Settings) -> Self {
        let (rows, too_few) = match why {
            Unknown::Propagated(rows) => (rows, None),
            Unknown::TooFew(rows) => (rows, Some(rows)),
        };
        Self {
            information: vec![f64::NAN; settings.orders.len()],
            ceiling: f64::NAN,
            rows,
            too_few,
        }
    }

    pub fn is_known(&self) -> bool {
        !self.information[0].is_nan()
    }

    /// s(information) / s(ceiling), with Linfoot's (1957) s(I) = sqrt(1 - exp(-2 I)): |rho| for a
    /// Gaussian pair.
    pub fn scores(&self) -> impl Iterator<Item = f64> {
        self.information.iter().map(move |&nats| match nats {
            ..=0.0 => 0.0,
            _ => (super::gaussian::correlation(nats) / super::gaussian::correlation(self.ceiling))
                .clamp(0.0, 1.0),
        })
    }

    /// The scores if `normalize` is set, or else the information.
    pub fn values(&self, settings: &Settings) -> Vec<f64> {
        if settings.normalize { self.scores().collect() } else { self.information.clone() }
    }

    /// For a single estimate, where too few rows are an error rather than NaN.
    pub fn required(self, settings: &Settings) -> Result<Self> {
        self.too_few.map_or(Ok(()), |rows| settings.check_rows(rows))?;
        Ok(self)
    }
}

/// Refuses a question that the settings cannot serve. `has_sets` says that x or y is a set.
pub fn check(question: &Question, has_sets: bool, settings: &Settings) -> Result<()> {
    let is_plain = settings.is_shannon() && settings.method == Method::Calibrated;
    let needs_model = has_sets || !question.given.is_empty();
    ensure!(
        is_plain || !needs_model,
        "sets of columns and given= need alpha=1 and method='calibrated'; total_correlation \
         takes other orders and methods"
    );
    ensure!(
        settings.keep.is_none_or(|keep| keep >= 0.5),
        "keep must be at least 0.5 for information: a smaller share measures only the densest spot"
    );
    if question.weights.is_some() {
        weights::check(settings)?;
    }
    ensure!(
        !needs_model || settings.graph != GraphKind::Kmst,
        "graph='kmst' cannot serve sets of columns or given=: use 'knn', 'mst' or 'tsp'"
    );
    if let Some(labels) = question.x.iter().chain(question.y).find(|column| column.is_nominal()) {
        ensure!(
            is_plain,
            "{} holds labels, which need alpha=1 and method='calibrated'",
            labels.name()
        );
    }
    question.check(settings.nan_policy)
}

/// The question's sample, unless it has too few rows for these settings.
pub fn sample_of(question: &Question, settings: &Settings) -> Result<Sample, Unknown> {
    enough(question.sample(settings.nan_policy)?, settings)
}

fn enough(sample: Sample, settings: &Settings) -> Result<Sample, Unknown> {
    let rows =
        sample.weights.as_deref().map_or(sample.rows(), |all| effective_rows(all).round() as usize);
    settings.check_rows(rows).map_err(|_| Unknown::TooFew(rows))?;
    Ok(sample)
}

/// [`check`], for I(x; y | given).
pub fn check_mutual(question: &Question, settings: &Settings) -> Result<()> {
    let Question { x, y, given, .. } = question;
    // A set against one column is screened, and makes no graph.
    let screened = if x.len().min(y.len()) == 1 { x.len().max(y.len()) } else { 0 };
    Limit::SET_COLUMNS.check(screened)?;
    Limit::GRAPH_COLUMNS.check(x.len() + y.len() + given.len() - screened)?;
    check(question, x.len() + y.len() > 2, settings)
}

/// I(x; y | given), where x and y each have at least one column.
pub fn mutual(question: &Question, settings: &Settings) -> Result<Measure> {
    check_mutual(question, settings)?;
    match sample_of(question, settings) {
        Ok(sample) => of_sample(&sample, settings),
        Err(why) => Ok(Measure::unknown(why, settings)),
    }
}

/// [`mutual`], for a sample with enough rows.
pub fn of_sample(sample: &Sample, settings: &Settings) -> Result<Measure> {
    let bounded = bounded(&weights::with_copies(sample, settings.seed), settings)?;
    Ok(Measure::new(bounded, sample.used, settings))
}

/// The estimates of a sample with enough rows, whatever copies it had.
pub fn bounded(sample: &Sample, settings: &Settings) -> Result<Bounded> {
    Ok(Bounded::of(sample, Route::new(sample.reduced(), settings).estimates(settings)?))
}

/// Which of the two estimators answers a question.
pub enum Route {
    /// With the scores of each link of a chain, whose estimates add up.
    Model(Vec<Scores>),
    /// With the sample that it reads, which has no condition.
    Graph(Sample),
}

impl Route {
    /// For a [`Sample::reduced`].
    pub fn new(sample: Sample, settings: &Settings) -> Self {
        let (Sample { x, y, given, .. }, shannon) = (&sample, &settings.shannon());
        match (&x[..], &y[..], &given[..]) {
            (_, [], _) => Self::Model(Vec::new()),
            ([_], [_], []) => Self::Graph(sample),
            (_, [y], []) => match x.iter().find(|member| member.is_copy_of(y)) {
                Some(copy) => Self::Graph(Sample { x: vec![copy.clone()], ..sample.clone() }),
                None => Self::Model(vec![Scores::of_set(&sample, &Plan::default(), shannon)]),
            },
            (_, [_], _) => match Link::new(&sample, shannon) {
                link if link.has_idle_condition() => {
                    Self::new(Sample { given: Vec::new(), ..sample.clone() }, settings)
                }
                link => Self::Model(vec![link.scores()]),
            },
            _ => cloud::chain(&sample, shannon)
                .map_or_else(|| Self::Graph(sample.clone()), Self::Model),
        }
    }

    pub fn estimates(&self, settings: &Settings) -> Result<Vec<Estimate>> {
        let estimate = match self {
            Self::Model(links) => links.iter().map(Scores::estimate).sum(),
            Self::Graph(sample @ Sample { weights: Some(_), .. }) => {
                let on_draw = |draw| Self::Graph(draw).estimates(settings);
                return weighted_table::estimate(sample, settings)
                    .map_or_else(|| weights::on_draws(sample, settings, on_draw), Ok);
            }
            Self::Graph(sample) => match (&sample.x[..], &sample.y[..]) {
                ([x], [y]) => return pair::of_columns(x, y, sample.groups.as_ref(), settings),
                _ => cloud::estimate(sample, &settings.shannon())?,
            },
        };
        Ok(vec![estimate; settings.orders.len()])
    }
}

/// The information of a pair that has passed [`check`], with enough rows and no copies of them.
pub fn of_margins(x: &Margin, y: &Margin, used: usize, settings: &Settings) -> Result<Measure> {
    let (ceiling, most) = (x.entropy.min(y.entropy), (x.column.len() as f64).ln());
    Ok(Measure::new(
        Bounded { estimates: pair::of_margins(x, y, settings)?, ceiling, most },
        used,
        settings,
    ))
}

/// The information among all the columns of x: the paper's I_alpha.
pub fn total(question: &Question, settings: &Settings) -> Result<Measure> {
    let found = question.x.len();
    if found < 2 {
        return Err(Error::Invalid(format!("data needs at least 2 columns, not {found}")));
    }
    Limit::GRAPH_COLUMNS.check(found)?;
    check(question, false, settings)?;
    match question.joint_sample(settings.nan_policy).and_then(|sample| enough(sample, settings)) {
        Ok(sample) => {
            let bounded = weighted_total(&weights::with_copies(&sample, settings.seed), settings)?;
            Ok(Measure::new(bounded, sample.used, settings))
        }
        Err(why) => Ok(Measure::unknown(why, settings)),
    }
}

fn weighted_total(sample: &Sample, settings: &Settings) -> Result<Bounded> {
    let Some(weights) = sample.weights.as_deref() else { return total::estimate(sample, settings) };
    if let [x, y] = &sample.x[..] {
        let (x, y) = (vec![x.clone()], vec![y.clone()]);
        return bounded(&Sample { x, y, ..sample.clone() }, settings);
    }
    let on_draw = |draw| Ok(total::estimate(&draw, settings)?.estimates);
    let entropies = sample.x.chunks(1).map(|own| weighted_entropy(own, Some(weights)));
    let (sum, largest) = entropies.fold((0.0, 0.0), |(sum, top), own| (sum + own, own.max(top)));
    Ok(Bounded {
        estimates: weights::on_draws(sample, settings, on_draw)?,
        ceiling: sum - largest,
        most: (sample.x.len() - 1) as f64 * (sample.rows() as f64).ln(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gaussian_pair_scores_its_correlation_and_a_coin_s_copy_scores_one() {
        let score = |nats: f64, ceiling: f64| {
            let bounded = Bounded { estimates: vec![Estimate::exact(nats)], ceiling, most: 20.0 };
            Measure::new(bounded, 100, &Settings::default()).scores().sum::<f64>()
        };
        assert!((score(-0.64f64.ln() / 2.0, 20.0) - 0.6).abs() < 1e-12);
        assert_eq!(score(1.0, 2f64.ln()), 1.0);
    }
}

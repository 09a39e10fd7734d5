# Rscript neuralnet.R ROWS.csv STARTS.csv STEPS HIDDEN...
# Prints the seconds of all the starts, the loss of the first, and the package's version.
suppressMessages(library(neuralnet))
given <- commandArgs(TRUE)
rows <- read.csv(given[1], header = FALSE)
starts <- as.matrix(read.csv(given[2], header = FALSE))
model <- reformulate(head(names(rows), -1), tail(names(rows), 1))
fit <- function(weights, steps) suppressWarnings(neuralnet(
  model, rows, hidden = as.integer(given[-(1:3)]), threshold = 0, stepmax = steps + 1, startweights = weights
))

# neuralnet discards a fit that reaches its step limit, so its outputs are caught on their way out.
caught <- quote(assign("outputs", returnValue()$net.result, globalenv()))
invisible(suppressMessages(trace("rprop", exit = caught, print = FALSE, where = asNamespace("neuralnet"))))
invisible(fit(starts[1, ], as.integer(given[3])))
loss <- mean((outputs - rows[[ncol(rows)]])^2) / 2
invisible(suppressMessages(untrace("rprop", where = asNamespace("neuralnet"))))

seconds <- system.time(apply(starts, 1, fit, as.integer(given[3])))[["elapsed"]]
cat(seconds, format(loss, digits = 17), format(packageVersion("neuralnet")))

"""The headline: causal, anticausal or undecided, by the test that the settings name."""

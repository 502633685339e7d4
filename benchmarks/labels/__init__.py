"""The estimate of wrong labels, the re-check and the consensus, on errors that people made."""

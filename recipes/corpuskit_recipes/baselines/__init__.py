"""The SVM, DNN and CNN on one stream, as in Table 9 of the STEM-E2VA paper."""

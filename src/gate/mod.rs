//! Admission of model requests to one provider and model.

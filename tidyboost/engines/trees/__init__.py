"""The engines on tidyboost's own tree grower: gbm, ranger and rpart."""

import './star-rating.ts';

export const widgets = { 'x-stars': 'star-rating' };

export const strings = {
  'To do': 'Waiting for me',
  Done: 'Signed off',
  'No tasks here': 'Nothing to sign off',
};
